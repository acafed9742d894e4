//! A program written against the first release, which uses the release's whole public API.
//!
//! These files are frozen. If a change to timertree breaks them, the change is wrong.
//!
//! The features of this crate say what the program expects timertree to offer.

#![forbid(unsafe_code)]

mod attribute;
mod calls;
mod files;
mod job;
mod types;

use timertree::Profile;

/// Asserts the calls at a path such as `env/step`. Under `off` there must be none.
#[track_caller]
fn assert_calls(profile: &Profile, path: &str, calls: u64) {
    let found = profile.find(&path.split('/').collect::<Vec<_>>()).map(|node| node.count());
    assert_eq!(found, (!cfg!(feature = "off")).then_some(calls), "{path} in\n{profile}");
}

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["api", fixtures] => {
            types::check();
            calls::check();
            attribute::check();
            files::check(fixtures.as_ref());
            println!("the API holds");
        }
        ["step"] => {
            let _recording = timertree::start();
            drop(timertree::scope("step"));
        }
        ["parent", worker, transport] => job::parent(worker, transport),
        ["worker", transport] => job::worker(transport),
        _ => panic!("unknown arguments: {arguments:?}"),
    }
}
