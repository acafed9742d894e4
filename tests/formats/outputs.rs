//! The table, folded stacks and CSV, and what holds for every format.

use super::*;

fn folded(json: &str, options: ViewOptions) -> String {
    written(&parse(json), Format::Folded, &options)
}

#[test]
fn lanes_give_each_group_a_stack_and_open_timers_their_childrens_width() {
    let expected = "root 8000000000
root;workers 2000000000
worker_root [parallel, from workers] 50000000000
worker_root [parallel, from workers];step 150000000000
thread_root [parallel, from workers > worker_root];update;optimize 70000000000
";
    assert_eq!(folded(PYTHON, ViewOptions::default()), expected);
}

#[test]
fn stacks_can_be_nested_divided_and_focused() {
    let nested = folded(FORMAT_1, ViewOptions { nested: true, ..ViewOptions::default() });
    assert!(nested.contains("\nroot;sim::train;env [3 workers];sim::Env::step 21000000000\n"));
    let one = folded(
        FORMAT_1,
        ViewOptions { per_worker: true, focus: Some("step".into()), ..ViewOptions::default() },
    );
    assert_eq!(one, "sim::Env::step [mean of 3 workers, from train > env] 7000000000\n");
    let unknown = folded(PYTHON, ViewOptions { per_worker: true, ..ViewOptions::default() });
    assert!(unknown.contains("workers unknown, not divided, from workers];step 150000000000\n"));
}

#[test]
fn any_name_is_one_folded_frame() {
    let text = written(&awkward(), Format::Folded, &ViewOptions::default());
    assert_eq!(text.lines().count(), 2 * NAMES.len());
    for line in text.lines() {
        let stack = line.strip_suffix(" 1000000000").unwrap().trim_end_matches(";lex");
        assert_eq!(stack.split(';').count(), 2, "{line}");
        assert!(!stack.contains(char::is_control) && !stack.ends_with("_[k]"), "{line}");
    }
    assert!(text.contains("root;worker\u{a0}3 ") && text.contains("root;#\u{a0}comment "));
}

#[test]
fn csv_has_exact_numbers_and_no_formulas() {
    let csv = written(&parse(FORMAT_1), Format::Csv, &ViewOptions::default());
    let step = r#""root > sim::train > env > sim::Env::step","sim::Env::step",3,21.0,21.0,21,1.0,1.0,1.0,1.0,1.0,1.0,,true,false,false,0,,3,1,5.0,7.0,9.0,"env#2",false,,,,,,"#;
    assert!(csv.lines().any(|line| line == step), "{csv}");
    assert!(csv.lines().all(|line| line.split(',').count() == 31));
    let csv = written(&awkward(), Format::Csv, &ViewOptions::default());
    for cell in [r#","'=1+1","#, r#","'--","#, r#","naïve ""名前""","#, r#","two\nlines","#] {
        assert!(csv.contains(cell), "{cell}");
    }
}

#[test]
fn the_table_shows_every_kind_of_mark() {
    let table = parse(FORMAT_1).to_string();
    let marks = [
        "train [running]",
        "env [parallel]",
        "lock [wait]",
        "fetch [async wait, 1.00 ms busy]",
        "~1.00 s",
        "270%",
        "3 processes, 8.20 s – 9.80 s each, slowest env#2; 4 expected, 3 reported; 1 lost (env#1)",
        "1 still running (env#2)",
        "~5.00 s – 9.00 s",
        "reward",
        "1048576",
    ];
    for mark in marks {
        assert!(table.contains(mark), "no {mark} in\n{table}");
    }
    let table = parse(PYTHON).to_string();
    assert!(table.contains("(60.0 s)") && table.contains(" 20× "), "{table}");
}

#[test]
fn no_view_shows_the_command_line_and_an_empty_one_says_so() {
    let dir = tempfile::tempdir().unwrap();
    let saved = |profile: &Profile, extension| {
        let path = dir.path().join(format!("t.{extension}"));
        profile.save(&path).unwrap();
        std::fs::read_to_string(path).unwrap()
    };
    let svg = cfg!(feature = "flamegraph").then_some("svg");
    for extension in ["txt", "csv", "folded", "html"].into_iter().chain(svg) {
        assert!(!saved(&parse(PYTHON), extension).contains("SECRET"), "{extension}");
    }
    for extension in ["txt", "json"].into_iter().chain(svg) {
        assert!(saved(&Profile::default(), extension).contains("No scopes were recorded."));
    }
    assert_eq!(parse(saved(&Profile::default(), "json")), Profile::default());
    assert_eq!(saved(&Profile::default(), "folded"), "");
}

#[test]
fn an_unknown_extension_lists_the_known_ones() {
    let error = Profile::default().save("timers.png").unwrap_err().to_string();
    assert!(
        error.starts_with("cannot write timers.png: the extension is unknown; use one of .json, ")
    );
}
