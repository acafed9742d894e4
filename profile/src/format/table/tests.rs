use fastrand::Rng;
use unicode_width::UnicodeWidthStr;

use super::*;
use crate::Profile;
use crate::data::ROOT;
use crate::data::stats::Stats;
use crate::data::testing::{random, tree};
use crate::format::Format;
use crate::format::options::Sort;

fn table(profile: &Profile, options: &ViewOptions) -> String {
    let mut bytes = Vec::new();
    Format::Text.write(profile, options, &mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The rows below the titles, up to the first sentence, with single spaces and no bars.
fn rows(profile: &Profile, options: &ViewOptions) -> Vec<String> {
    let text = table(profile, options).replace(|c| ('▀'..='▓').contains(&c), "");
    let rows = text.lines().skip(1).take_while(|line| !line.is_empty() && !line.ends_with('.'));
    rows.map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect()
}

fn recursive() -> Profile {
    tree(100, &[("a", 80, 2), ("a/b", 60, 3), ("a/b/a", 10, 5), ("c", 5, 1), ("c/b", 4, 1)])
}

#[test]
fn a_flat_table_counts_recursive_time_once() {
    let expected = [
        "b 64 ns 54 ns 54.0% 4 16 ns 20 ns",
        "a 80 ns 30 ns 30.0% 7 40 ns 40 ns",
        "root 100 ns 15 ns 15.0% 1 100 ns",
        "c 5 ns 1 ns 1.0% 1 5 ns 5 ns",
    ];
    assert_eq!(
        rows(&recursive(), &ViewOptions { flat: true, unfold: true, ..ViewOptions::default() }),
        expected
    );
}

#[test]
fn options_choose_and_order_the_rows() {
    let names = |options: ViewOptions| -> String {
        let rows = rows(&recursive(), &options);
        rows.iter().filter_map(|row| row.chars().find(char::is_ascii_lowercase)).collect()
    };
    assert_eq!(names(ViewOptions::default()), "rabcb");
    assert_eq!(names(ViewOptions { unfold: true, ..ViewOptions::default() }), "rabacb");
    assert_eq!(names(ViewOptions { depth: Some(1), ..ViewOptions::default() }), "rac");
    assert_eq!(names(ViewOptions { min_percent: 10.0, ..ViewOptions::default() }), "rab");
    assert_eq!(names(ViewOptions { focus: Some("b".into()), ..ViewOptions::default() }), "bb");
    assert_eq!(
        names(ViewOptions { flat: true, sort: Some(Sort::Total), ..ViewOptions::default() }),
        "rabc"
    );
    assert_eq!(
        names(ViewOptions { flat: true, sort: Some(Sort::Name), ..ViewOptions::default() }),
        "abcr"
    );
    assert!(
        table(&recursive(), &ViewOptions { depth: Some(1), ..ViewOptions::default() })
            .contains("Not shown: 2 rows.")
    );
}

#[test]
fn a_small_scope_stays_if_it_started_a_large_group() {
    let mut profile = tree(1000, &[("spawn", 1, 1), ("tiny", 1, 1)]);
    let spawn = profile.find(&["spawn"]).unwrap().id();
    let group = Some(GroupKind::Unknown);
    profile.push(spawn, "pool", group, Stats { total: 4000, count: 1, ..Stats::default() });
    let rows = rows(&profile, &ViewOptions { min_percent: 5.0, ..ViewOptions::default() });
    assert_eq!(rows[2..], ["└ pool [parallel] 4.00 µs 4.00 µs 400% 1 4.00 µs"]);
}

#[test]
fn workers_that_timed_nothing_are_no_scopes() {
    let mut profile = Profile::default();
    let group = profile.push(ROOT, "env", Some(GroupKind::Process), Stats::default());
    assert!(table(&profile, &ViewOptions::default()).contains(NOTHING_RECORDED));
    profile.push(group, "step", None, Stats::default());
    assert!(!table(&profile, &ViewOptions::default()).contains(NOTHING_RECORDED));
}

#[test]
fn an_open_call_does_not_raise_the_mean() {
    let mut profile = tree(1000, &[("step", 20, 2)]);
    (profile.stats_mut(1).total, profile.stats_mut(1).running) = (900, 1);
    assert_eq!(
        rows(&profile, &ViewOptions::default())[1],
        "└ step [running] 900 ns 900 ns 90.0% 2 10 ns 10 ns"
    );
}

#[test]
fn any_table_fits_its_width_and_holds_no_escapes() {
    for seed in 0..200 {
        let mut rng = Rng::with_seed(seed);
        let (profile, width) = (random(&mut rng, 3), rng.usize(30..140));
        let options =
            ViewOptions { width: Some(width), flat: seed % 4 == 0, ..ViewOptions::default() };
        for line in table(&profile, &options).lines() {
            assert!(line.width() <= width && !line.contains(char::is_control), "{width}: {line}");
        }
    }
}

#[test]
fn a_deep_row_gives_its_depth_as_a_number() {
    let mut profile = Profile::default();
    (0..1000).fold(ROOT, |parent, _| profile.push(parent, "f", None, Stats::default()));
    for width in [None, Some(60)] {
        let rows = rows(&profile, &ViewOptions { width, unfold: true, ..ViewOptions::default() });
        assert!(rows[1000].starts_with("1000… └ f "), "{}", rows[1000]);
    }
}
