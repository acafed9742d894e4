use super::*;
use crate::Profile;
use crate::data::metadata::key;
use crate::data::shares::State;
use crate::data::testing::{NAMES, random, tree};

const MS: u64 = 1_000_000;

fn shown(diff: &Diff, options: DiffOptions, format: DiffFormat) -> String {
    let mut bytes = Vec::new();
    options.write(diff, format, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

fn gated() -> DiffOptions {
    DiffOptions { gate: Some(Gate::over(5.0)), ..DiffOptions::default() }
}

#[test]
fn one_run_a_side_gives_rows_that_add_up_and_says_that_noise_is_unknown() {
    let before = tree(100 * MS, &[("step", 60 * MS, 10), ("save", 30 * MS, 1), ("log", MS, 1)]);
    let after = tree(160 * MS, &[("step", 144 * MS, 20), ("send", 5 * MS, 1), ("log", MS, 1)]);
    let diff = Diff::new(&[before], &[after]).unwrap();
    let want = "\
The whole run went from 100 ms to 160 ms (+60.0%).

Self time of the main thread
   before    after    change       %  more calls  slower calls  path
  60.0 ms   144 ms  +84.0 ms   +140%    +60.0 ms      +24.0 ms  step
  30.0 ms        0  -30.0 ms   -100%    -30.0 ms             0  save (vanished)
  10.0 ms  16.0 ms  +6.00 ms  +60.0%    +5.00 ms      +1.00 ms  (3 other paths)
   100 ms   160 ms  +60.0 ms  +60.0%    +35.0 ms      +25.0 ms  (total)

New paths
  `send` (5.00 ms)

Vanished paths
  `save` (30.0 ms)

One run a side cannot tell change from noise. Give several for intervals.
";
    assert_eq!(shown(&diff, DiffOptions { rows: 2, gate: None }, DiffFormat::Text), want);
}

#[test]
fn the_gate_names_a_rise_beyond_noise_and_only_mentions_one_within_it() {
    let run = |[steady, noisy]: [u64; 2]| {
        tree(1000 * MS, &[("steady", steady * MS, 1), ("noisy", noisy * MS, 1)])
    };
    let before = [[100, 100], [101, 300], [99, 200]].map(run);
    let diff = Diff::new(&before, &[[120, 350], [121, 150], [119, 250]].map(run)).unwrap();
    let sentence = "The self time of `steady` rose from 100 ms to 120 ms (+20.0%; 95% interval \
                    +16.8 ms to +23.2 ms).";
    assert_eq!(gated().failure(&diff).as_deref(), Some(sentence));
    assert_eq!(diff.regressions(5.0).len(), 1);
    assert_eq!(diff.regressions(25.0).len(), 0);
    let text = shown(&diff, gated(), DiffFormat::Text);
    assert!(
        text.contains(sentence) && text.contains("`noisy` rose by more than 5%, but is within")
    );
}

#[test]
fn a_long_path_is_cut_unless_another_row_ends_alike() {
    let text = |x: u64, y: u64| {
        let mut rows = Vec::new();
        for (top, ms) in [("x", x), ("y", y)] {
            let steps = [top, "a_long_name_for_a_caller", "a_long_name_for_a_callee"];
            rows.extend((1..=3).map(|len| (steps[..len].join("/"), ms * MS)));
        }
        let before: Vec<_> = rows.iter().map(|(path, _)| (&**path, MS, 1)).collect();
        let after: Vec<_> = rows.iter().map(|(path, total)| (&**path, *total, 1)).collect();
        Diff::new(&[tree(9 * MS, &before)], &[tree(9 * MS, &after)]).unwrap().to_string()
    };
    assert!(text(2, 1).contains("  … > a_long_name_for_a_caller > a_long_name_for_a_callee\n"));
    assert!(text(2, 3).contains("  y > a_long_name_for_a_caller > a_long_name_for_a_callee\n"));
}

#[test]
fn other_workers_hosts_and_builds_are_pointed_out() {
    let job = |workers, host, build| {
        let mut job = Profile::parallel("env", vec![tree(MS, &[]); workers]);
        job.metadata = [(key::HOST, host), (key::BUILD, build)].into_iter().collect();
        job
    };
    let text = Diff::new(&[job(4, "a", "debug")], &[job(8, "b", "release")]).unwrap().to_string();
    let want = "Workers of `env`: 4 before, 8 after.\n  Host: `a` before, `b` after.\n  \
                Build profile: `debug` before, `release` after.\n";
    assert!(text.contains(want), "{text}");
    let diff = Diff::new(&[job(4, "a", "debug")], &[job(8, "a", "debug")]).unwrap();
    assert!(
        shown(&diff, gated(), DiffFormat::Svg).contains("Workers of `env`: 4 before, 8 after.")
    );
    let same = [job(4, "a", "debug")];
    assert!(!Diff::new(&same, &same).unwrap().to_string().contains("differ"));
}

/// The reasons why the runs do not pass the gate. They must pass if incomplete runs are allowed.
fn refusals(before: &[Profile], after: &[Profile]) -> Vec<String> {
    let diff = Diff::new(before, after).unwrap();
    let allowing = Gate { allows_incomplete: true, ..Gate::over(5.0) };
    assert_eq!(DiffOptions { gate: Some(allowing), ..gated() }.failure(&diff), None);
    let names = ShortNames::of(&diff.paths);
    verdict::reasons(&diff, &Words::plain(&names), Gate::over(5.0))
        .map(|found| found.sentence)
        .collect()
}

/// A run in which the scopes on the path `open` had not ended.
fn open_in(open: &[&str], calls: u64) -> Profile {
    let mut run = tree(100 * MS, &[("main", 99 * MS, 1), ("main/solve", 90 * MS, calls)]);
    for len in 1..=open.len() {
        let id = run.find(&open[..len]).unwrap().id();
        run.stats_mut(id).running = 1;
    }
    run
}

#[test]
fn a_scope_may_be_open_only_if_it_is_in_every_run() {
    let (in_main, in_solve) = (|| open_in(&["main"], 9), || open_in(&["main", "solve"], 9));
    assert_eq!(refusals(&[in_main()], &[in_main()]), [""; 0]);
    let want = ["The run after did not finish: `main > solve` was still running."];
    assert_eq!(refusals(&[in_main()], &[in_solve()]), want);
    assert_eq!(refusals(&[open_in(&[], 9)], &[in_solve()]), want);
    let want = ["Runs 1 and 3 before did not finish: `main > solve` was still running."];
    assert_eq!(refusals(&[in_solve(), in_main(), in_solve()], &[in_main()]), want);
}

#[test]
fn a_thread_in_the_background_may_be_in_any_scope_unless_much_work_is_missing() {
    let job = |open, calls| [Profile::parallel("pool", [open_in(open, calls)])];
    assert_eq!(refusals(&job(&["main"], 100), &job(&["main", "solve"], 97)), [""; 0]);
    assert_eq!(refusals(&job(&["main"], 100), &job(&["main", "solve"], 7)).len(), 1);
}

#[test]
fn a_run_that_was_stopped_or_lacks_workers_does_not_pass() {
    let job = |change: &dyn Fn(&mut Profile)| {
        let mut job = Profile::parallel("env", vec![open_in(&[], 9); 2]);
        change(&mut job);
        [job]
    };
    let ended =
        |how| job(&|job| job.metadata = [(key::RECORDING_STATE, how)].into_iter().collect());
    let with_worker = |state| job(&|job| job.workers.values_mut().next().unwrap().state = state);
    let silent = job(&|job| job.stats_mut(1).shares.as_mut().unwrap().expected = 3);
    for (after, says, is_fine_in_both) in [
        (ended("running"), "was killed, or had not ended yet", false),
        (ended("interrupted"), "was ended by a signal or a panic", false),
        (with_worker(State::Lost), "lost workers of `env`", false),
        (with_worker(State::Running), "ended while workers of `env` were still running", true),
        (silent, "started workers of `env` that never reported", true),
    ] {
        assert_eq!(refusals(&ended("finished"), &after), [format!("The run after {says}.")]);
        assert_eq!(refusals(&after, &after).is_empty(), is_fine_in_both, "{says}");
        let regressions = |before: &[Profile]| Diff::new(before, &after).unwrap().regressions(5.0);
        let finished = ended("finished");
        assert_eq!(regressions(&finished)[0].kind(), "incomplete");
        assert!(regressions(&after).is_empty(), "a run is no regression against itself");
    }
}

#[test]
fn a_label_gives_up_its_remarks_and_numbers_before_its_name() {
    let label = |share: u64| {
        let run = |ms| tree(1000 * MS, &[("sim::Env::step_all", ms * MS, 1)]);
        let svg =
            shown(&Diff::new(&[run(share / 2)], &[run(share)]).unwrap(), gated(), DiffFormat::Svg);
        let frame = svg.lines().rfind(|line| line.contains("<title>Env::step_all")).unwrap();
        frame.trim_end_matches("</text></g>").rsplit('>').next().unwrap().to_owned()
    };
    let want = [
        "Env::step_all +200 ms (+100%)",
        "Env::step_all +80.0 ms",
        "Env::step_all",
        "step_all",
        "step…",
        "",
    ];
    assert_eq!([400, 160, 100, 60, 40, 10].map(label), want);
}

#[test]
fn names_stay_text_in_every_format() {
    let names = [&NAMES[..], &["a|b", "`x` [link](y) @user", "\\|"]].concat();
    let mut after = tree(100 * MS, &[]);
    for name in &names {
        let stats = crate::data::stats::Stats { total: 5 * MS, count: 1, ..Default::default() };
        after.push(crate::data::ROOT, name, None, stats);
    }
    let diff = Diff::new(&[tree(MS, &[])], &[after]).unwrap();
    let options = DiffOptions { rows: 99, ..gated() };
    let [text, markdown, svg, json] =
        [DiffFormat::Text, DiffFormat::Markdown, DiffFormat::Svg, DiffFormat::Json]
            .map(|format| shown(&diff, options, format));
    roxmltree::Document::parse(&svg).unwrap();
    for output in [&text, &markdown, &svg] {
        assert!(!output.contains('\u{1b}') && !output.contains("two\nlines"));
    }
    assert!(!svg.contains("<img") && svg.contains("&lt;/script&gt;&lt;img onerror=x&gt;"));
    assert!(!markdown.contains("<img") && !markdown.contains("[link]") && !markdown.contains('@'));
    let rows = markdown.lines().filter(|line| line.starts_with('|'));
    assert!(rows.clone().all(|row| row.matches('|').count() == 8), "{markdown}");
    assert_eq!(rows.count(), names.len() + 4);
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    let paths = json["main"]["paths"].as_array().unwrap();
    assert!(names.iter().all(|name| paths.iter().any(|row| row["path"][0] == *name)));
}

#[test]
fn any_two_profiles_give_valid_json_and_a_picture_without_nan() {
    let mut rng = fastrand::Rng::with_seed(1);
    for trial in 0..100 {
        let mut side = || match trial {
            0 => vec![Profile::default()],
            _ => (0..rng.usize(1..4)).map(|_| random(&mut rng, 2)).collect(),
        };
        let diff = Diff::new(&side(), &side()).unwrap();
        let json = shown(&diff, gated(), DiffFormat::Json);
        let json: serde_json::Value = serde_json::from_str(&json).unwrap();
        assert_eq!(json["gate"]["passed"], gated().failure(&diff).is_none());
        for format in [DiffFormat::Text, DiffFormat::Svg] {
            let output = shown(&diff, gated(), format);
            assert!(!output.contains("NaN") && !output.contains("inf"), "{output}");
        }
    }
}
