//! `show`, `export` and `merge`.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use timertree::Profile;

use super::*;

#[test]
fn show_reads_a_file_a_folder_and_standard_input_alike() {
    let dir = folder();
    let table = stdout(&mut timertree(&dir, "show timers.json"));
    assert_eq!(table, Profile::load(&dir).unwrap().to_string());
    assert_eq!(stdout(&mut timertree(&dir, "show .")), table);
    let file = File::open(dir.path().join("timers.json")).unwrap();
    assert_eq!(stdout(timertree(&dir, "show -").stdin(file)), table);
    let narrow = stdout(timertree(&dir, "show . --flat --min-percent 30%").env("COLUMNS", "40"));
    assert!(narrow.lines().all(|line| line.chars().count() <= 40) && narrow.contains("2 rows"));
}

#[test]
fn a_reader_that_leaves_early_is_no_error() {
    let dir = folder();
    for args in ["show .", "show . --watch", "export . -o -", "completions bash"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = timertree(&dir, args).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0), "{args}");
    }
}

#[test]
fn watch_waits_for_the_file_and_follows_its_saves() {
    let dir = folder();
    let mut child = timertree(&dir, "show job --watch").stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("waiting: cannot read job"));
    for name in ["first", "the_second"] {
        let json = RUN.replace("train", name);
        let profile = timertree_profile::format::load::read_json(json.as_bytes(), "").unwrap();
        profile.save(dir.path().join("job/timers.json")).unwrap();
        assert!(lines.any(|line| line.contains(name)));
    }
    child.kill().unwrap();
    child.wait().unwrap();
}

#[test]
fn export_takes_its_format_from_the_extension_or_the_option() {
    let dir = folder();
    for (format, name) in
        [("json", "a.json"), ("svg", "a.svg"), ("text", "a.txt"), ("csv", "new/A.CSV")]
    {
        stdout(&mut timertree(&dir, &format!("export . -o {name}")));
        let printed = stdout(&mut timertree(&dir, &format!("export . -o - --format {format}")));
        assert_eq!(fs::read_to_string(dir.path().join(name)).unwrap(), printed);
    }
    let svg = stdout(&mut timertree(
        &dir,
        "export . -o - --format svg --nested --title Mine --focus step",
    ));
    assert!(svg.contains(">Mine<") && svg.contains("Nested: ") && !svg.contains("<title>root"));
}

#[test]
fn views_fold_recursion_unless_told_not_to_and_json_keeps_it() {
    let dir = folder();
    let recursive =
        RUN.replace("50}", r#"50, "children": {"sim::train": {"total": 1, "count": 7}}}"#);
    fs::write(dir.path().join("deep.json"), recursive).unwrap();
    let run = |args: &str| stdout(&mut timertree(&dir, args));
    for (args, repeat) in [
        ("show deep.json", "    └ train"),
        ("export deep.json -o - --format folded", "step;sim::train"),
        ("export deep.json -o - --format csv", "step > sim::train"),
        ("diff timers.json deep.json", "step > train"),
    ] {
        assert!(!run(args).contains(repeat), "{args}");
        assert!(run(&format!("{args} --unfold")).contains(repeat), "{args}");
    }
    assert!(run("show deep.json").contains("Recursion is folded"));
    assert_eq!(run("export deep.json -o -").matches("sim::train").count(), 2);
    assert!(error(&mut timertree(&dir, "export . -o - --unfold")).contains("does not apply"));
}

#[test]
fn an_error_is_one_line_and_touches_no_output() {
    let dir = folder();
    fs::write(dir.path().join("cut.json"), &RUN[..60]).unwrap();
    fs::write(dir.path().join("old.svg"), "old").unwrap();
    for (args, expected) in [
        ("export cut.json -o old.svg", "cannot read cut.json: the file ends at line 1"),
        ("merge timers.json cut.json -o new.json", "cannot read cut.json"),
        ("export . -o old.svg --focus Step", r#"did you mean "sim::Env::step"?"#),
        ("export . -o new.json --nested", "--nested does not apply"),
        ("export . -o new.png", "the extension is unknown"),
        ("run -o old.svg -- ./missing", "cannot run ./missing"),
    ] {
        assert!(error(&mut timertree(&dir, args)).contains(expected), "{args}");
    }
    assert_eq!(fs::read_dir(&dir).unwrap().count(), 3);
    assert_eq!(fs::read_to_string(dir.path().join("old.svg")).unwrap(), "old");
}

#[test]
fn merge_adds_ten_thousand_files_into_a_small_one() {
    let dir = folder();
    stdout(timertree(&dir, "merge -o job.json --group env").args(["."; 10_000]));
    let path = dir.path().join("job.json");
    let job = Profile::load(&path).unwrap();
    let step = job.find(&["env", "train", "step"]).unwrap();
    assert_eq!((step.count(), step.total().as_secs()), (500_000, 20_000));
    assert_eq!((step.workers().unwrap().count(), job.root().total().as_secs()), (10_000, 4));
    assert!(path.metadata().unwrap().len() < 100_000);
}

#[test]
fn a_sequential_merge_has_no_group() {
    let dir = folder();
    stdout(&mut timertree(&dir, "merge --sequential . . -o both.json"));
    let both = Profile::load(dir.path().join("both.json")).unwrap();
    let step = both.find(&["train", "step"]).unwrap();
    assert_eq!((step.count(), step.is_parallel(), both.root().total().as_secs()), (100, false, 8));
}

#[test]
fn every_help_has_examples_and_completions_know_the_options() {
    for args in ["--help", "show -h", "export -h", "merge -h", "run -h", "completions -h"] {
        assert!(stdout(&mut timertree(".", args)).contains("Examples:"), "{args}");
    }
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            stdout(&mut timertree(".", &format!("completions {shell}"))).contains("per-worker")
        );
    }
}
