//! `TIMERTREE_CLOCK`, which overrides the choice of clock.

#[path = "support/alone.rs"]
#[expect(dead_code, reason = "only `alone_with` is needed here")]
mod alone;

/// The clock of a process that records twice with this value, and the warnings that it printed.
fn clock_and_warnings(value: &str) -> Option<(String, Vec<String>)> {
    let stderr = alone::alone_with(&[("TIMERTREE_CLOCK", value)], || {
        timertree::start().finish().unwrap();
        let profile = timertree::start().finish().unwrap();
        eprintln!("{}", profile.metadata("clock").unwrap());
    })?;
    let mut lines: Vec<String> = stderr.lines().map(str::to_owned).collect();
    Some((lines.pop().unwrap(), lines))
}

#[test]
fn the_os_clock_can_be_chosen() {
    let Some(result) = clock_and_warnings("OS") else { return };
    assert_eq!(result, ("os".into(), vec![]));
}

/// The OS clock has copies of the hot path of its own, which the fake clock does not reach.
#[test]
fn calls_on_the_os_clock_are_counted_and_timed() {
    use std::time::{Duration, Instant};
    const NAP: Duration = Duration::from_micros(5);

    #[timertree::timed(name = "descend")]
    fn descend(levels: u32) {
        if levels > 0 {
            return descend(levels - 1);
        }
        let (_leaf, start) = (timertree::scope("leaf"), Instant::now());
        let _inner = timertree::scope("leaf");
        while start.elapsed() < NAP {}
    }

    alone::alone_with(&[("TIMERTREE_CLOCK", "os")], || {
        let start = Instant::now();
        let ((), profile) = timertree::capture(|| {
            for _ in 0..300 {
                descend(2);
                drop(timertree::wait("idle"));
            }
        });
        let elapsed = start.elapsed();
        let paths = [&["descend"][..], &["descend", "leaf"], &["idle"]];
        let [outer, leaf, idle] = paths.map(|path| profile.find(path).unwrap());
        assert_eq!([outer.count(), leaf.count(), idle.count()], [900, 600, 300]);
        assert!(leaf.quantile(0.0).unwrap() >= NAP && leaf.total() >= 300 * NAP, "{profile}");
        assert!(leaf.total() <= outer.total() && outer.total() + idle.total() <= elapsed);
    });
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_counter_can_be_chosen() {
    let Some(result) = clock_and_warnings("counter") else { return };
    assert_eq!(result, ("cpu counter".into(), vec![]));
}

#[test]
fn a_bad_value_gets_one_warning_and_changes_nothing() {
    let Some((clock, warnings)) = clock_and_warnings("tsc") else { return };
    assert_eq!(
        warnings,
        [r#"timertree: warning: ignoring TIMERTREE_CLOCK="tsc": expected "counter" or "os""#]
    );
    assert_eq!(clock_and_warnings(""), Some((clock, vec![])));
}
