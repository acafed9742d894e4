//! What is recorded, through the public API. Exact times come from a fake clock.

#[path = "../support/alone.rs"]
mod alone;
#[cfg(feature = "timeline")]
#[path = "../support/trace.rs"]
mod trace;
#[path = "../support/tree.rs"]
mod tree;

mod clock;
#[cfg(feature = "why")]
mod cpu_time;
mod futures;
mod guards;
#[cfg(feature = "why")]
mod history;
mod iterators;
mod limits;
mod merging;
mod ml_agents;
mod muting;
#[cfg(feature = "why")]
mod predictions;
mod recursion;
mod resuming;
mod sampling;
mod saving;
mod scopes;
#[cfg(feature = "tracing_0_1")]
mod spans;
mod switch;
mod takes;
mod threads;
#[cfg(feature = "timeline")]
mod timeline;
mod values;

use timertree::__private::FakeClock;
use timertree::Profile;

/// Runs a test alone, on a fake clock.
fn on_fake_clock(test: impl FnOnce(FakeClock)) {
    alone::alone_with(&[], || {
        let clock = FakeClock::install();
        timertree::__private::claim_root();
        test(clock);
    });
}

/// One call of that many nanoseconds.
fn work(clock: FakeClock, name: &'static str, nanos: u64) {
    let _scope = timertree::scope(name);
    clock.advance(nanos);
}

/// A node's count, and its total in nanoseconds.
#[track_caller]
fn numbers(profile: &Profile, path: &[&str]) -> (u64, u128) {
    let node = profile.find(path).unwrap_or_else(|| panic!("no {path:?} in\n{profile}"));
    (node.count(), node.total().as_nanos())
}

/// The profile's JSON file.
fn json(profile: &Profile) -> serde_json::Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("timers.json");
    profile.save(&path).unwrap();
    assert_eq!(&Profile::load(&path).unwrap(), profile);
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

/// How often the profile says that a mishap happened.
fn incidents(profile: &Profile, kind: &str) -> u64 {
    json(profile)["incidents"][kind].as_u64().unwrap_or(0)
}
