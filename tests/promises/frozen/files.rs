//! The files of the first release open whole, and every output can still be written.

use std::path::Path;
use std::time::Duration;

use timertree::Profile;

fn assert_is_format_1(profile: &Profile) {
    let seconds = Duration::from_secs;
    let node = |path: &str| profile.find(&path.split('/').collect::<Vec<_>>()).unwrap();
    assert_eq!((profile.root().name(), profile.root().total()), ("root", seconds(10)));
    assert_eq!(profile.metadata("program"), Some("trainer"));
    assert_eq!(profile.counter("bytes_sent"), Some(1_048_576));
    let reward = profile.gauge("reward").unwrap();
    assert_eq!((reward.value(), reward.min(), reward.max()), (3.9, 1.8, f64::INFINITY));

    assert!(node("train").is_running() && node("train/lock").is_wait());
    assert_eq!(node("train").children().len(), 4);
    assert_eq!(node("train/fetch").elapsed(), Some(seconds(3)));
    let walk = node("train/sim::Tree::walk");
    assert_eq!((walk.count(), walk.total()), (640, Duration::new(1, 1)));
    let step = node("train/env/Env::step");
    assert_eq!((step.count(), step.total(), step.self_time()), (21, seconds(21), seconds(21)));
    assert_eq!((step.is_parallel(), step.quantile(0.95)), (true, Some(seconds(1))));
    let workers = step.workers().unwrap();
    assert_eq!((workers.count(), workers.lost(), workers.slowest()), (3, 1, Some("env#2")));
    assert_eq!([workers.min(), workers.mean(), workers.max()], [5, 7, 9].map(seconds));
    let mut shares: Vec<_> = workers.shares().collect();
    shares.sort();
    assert_eq!(shares, [("env#0", seconds(7)), ("env#2", seconds(9))]);
    let is_about_loss = |text: String| text.contains("env#1");
    assert!(profile.findings().iter().any(|f| f.is_warning() && is_about_loss(f.to_string())));
}

pub fn check(fixtures: &Path) {
    let profile = Profile::load(fixtures.join("format-1.json")).unwrap();
    assert_is_format_1(&profile);
    let message = std::fs::read(fixtures.join("serde-1.postcard")).unwrap();
    assert_eq!(postcard::from_bytes::<Profile>(&message).unwrap(), profile);
    let message = postcard::to_stdvec(&profile).unwrap();
    assert_eq!(postcard::from_bytes::<Profile>(&message).unwrap(), profile);

    let python = Profile::load(fixtures.join("ml-agents.json")).unwrap();
    assert_eq!(python.find(&["workers", "worker_root", "step"]).unwrap().count(), 500);
    let both = Profile::parallel("rank", [&profile, &profile]);
    assert_eq!(both.find(&["rank", "train", "lock"]).unwrap().count(), 4);
    assert!(Profile::load("missing.json").unwrap_err().to_string().contains("missing.json"));

    let svg = cfg!(feature = "flamegraph").then_some("svg");
    for extension in ["json", "txt", "html", "csv", "folded"].into_iter().chain(svg) {
        let path = format!("copy.{extension}");
        profile.save(&path).unwrap();
        assert!(std::fs::read_to_string(&path).unwrap().contains("step"), "{path}");
    }
    assert_eq!(Profile::load("copy.json").unwrap(), profile);
    assert!(profile.to_string().contains("step"));
    if cfg!(feature = "pprof") {
        profile.save("copy.pb.gz").unwrap();
        assert!(std::fs::read("copy.pb.gz").unwrap().starts_with(b"\x1f\x8b"));
    }

    #[cfg(feature = "diff")]
    {
        let runs = [profile];
        let same = timertree::Diff::new(&runs, &runs).unwrap().per("lock").unwrap();
        assert!(same.regressions(5.0).is_empty() && same.to_string().contains("lock"));
        let slower = timertree::Diff::new(&[Profile::default()], &runs).unwrap();
        assert!(!slower.regressions(5.0).is_empty());
    }
}
