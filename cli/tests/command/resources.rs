//! `--weight` and `--gate-on`.

use super::*;

#[test]
fn a_resource_weighs_stacks_and_gates_a_diff_if_the_runs_have_it() {
    let dir = folder();
    for (name, count) in [("old.json", 100), ("new.json", 103)] {
        let used = format!(r#""allocations": {count}, "allocated_bytes": 800, "count""#);
        std::fs::write(dir.path().join(name), RUN.replace(r#""count""#, &used)).unwrap();
    }
    let folded =
        stdout(&mut timertree(&dir, "export new.json -o - --format folded --weight bytes"));
    assert_eq!(folded, "root;sim::train;sim::Env::step 800\n");
    let status = |on: &str| {
        let args = format!("diff old.json new.json --fail-over 2% --gate-on {on}");
        timertree(&dir, &args).output().unwrap().status.code()
    };
    assert_eq!(["wall", "bytes", "allocations"].map(status), [Some(0), Some(0), Some(1)]);

    for (args, says) in [
        ("export timers.json -o t.svg --weight cpu", "timers.json has no CPU time"),
        ("export new.json -o t.csv --weight bytes", "--weight does not apply"),
        (
            "diff timers.json new.json --fail-over 2 --gate-on bytes",
            "run 1 before has no allocated",
        ),
    ] {
        let said = error(&mut timertree(&dir, args));
        assert!(said.contains(says), "{said}");
    }
    assert!(!dir.path().join("t.svg").exists());
}
