//! Steps come from files and workers, so a prediction must bear any that can be read.

use fastrand::Rng;

use super::Predictor;
use crate::Profile;
use crate::analysis::figures::Figures;
use crate::data::path_table::Target;
use crate::data::stats::{Flag, GroupKind};
use crate::data::steps::{Event, Message, Step, Steps, ThreadSteps};
use crate::data::testing::tree;
use crate::data::{NodeId, ROOT};

/// A main thread and a group of workers, each of which has the scopes `work` and `wait`.
fn job() -> Profile {
    let mut worker = tree(1 << 30, &[("work", 1 << 29, 1), ("wait", 1 << 28, 9)]);
    let wait = worker.find(&["wait"]).unwrap().id();
    worker.stats_mut(wait).mark(Flag::Wait, true);
    let mut job = Profile::parallel("env", [&worker, &worker]);
    for node in worker.root().children() {
        job.push(ROOT, node.name(), None, node.stats().clone());
    }
    job
}

/// Steps that no run would leave: any event at any time, with parts of any length.
fn odd_steps(rng: &mut Rng) -> Steps {
    let mut steps = Steps::default();
    let group = steps.paths.child(Target::ROOT, "env", Some(GroupKind::Process));
    for (top, name) in [Target::ROOT, group].into_iter().flat_map(|t| [(t, "work"), (t, "wait")]) {
        steps.paths.child(top, name, None);
    }
    let (paths, longest) = (steps.paths.next_id(), [2, 1 << 20, 1 << 62][rng.usize(..3)]);
    let path = |rng: &mut Rng| rng.u32(..paths) as NodeId;
    let time = |rng: &mut Rng| rng.u64(..=longest);
    for id in 0..rng.u64(1..6) {
        let (mut end, kinds, count) = (time(rng), rng.u8(1..=5), [2, 6, 40][rng.usize(..3)]);
        let mut step = |rng: &mut Rng| {
            let start = end.saturating_add(if rng.u8(..12) == 0 { time(rng) } else { 0 });
            end = start.saturating_add(time(rng).saturating_mul(if count == 2 { 9 } else { 1 }));
            let number = [None, Some(0), Some(rng.u64(..9)), Some(rng.u64(..))][rng.usize(..4)];
            let message = Message { channel: rng.u64(..2), number };
            let (sent, received) = (Event::Sent(message), Event::Received(message));
            let event = [Event::End, sent, received, Event::Waited, sent][rng.u8(..kinds) as usize];
            let part = |_| (path(rng), [time(rng), u64::MAX][rng.usize(..2)]);
            let work = (0..2).map(part).collect();
            Step { start, end, waited: rng.u64(..=end - start), event, path: path(rng), work }
        };
        let all = (0..rng.usize(1..=count)).map(|_| step(rng)).collect();
        let (name, top) =
            if id == 0 { (String::new(), ROOT) } else { (format!("env#{id}"), group.id) };
        steps.extend(ThreadSteps { id, name, top, steps: all });
    }
    for _ in 0..rng.usize(..3) {
        let start = time(rng).saturating_mul(rng.u64(..20));
        steps.add_unseen(start..start.saturating_add(time(rng)));
    }
    steps
}

#[test]
fn no_steps_make_a_prediction_panic() {
    let (mut profile, mut replayed) = (job(), 0);
    for seed in 0..500 {
        profile.steps = odd_steps(&mut Rng::with_seed(seed)).to_bytes();
        let figures = Figures::new(&profile, false);
        let Ok(predictor) = Predictor::new(&figures) else { continue };
        replayed += usize::from(predictor.evidence().is_some());
        for (_, saving) in predictor.critical_path().into_iter().chain(predictor.halvings(f64::MIN))
        {
            assert!(saving.share <= 1.0, "seed {seed}");
        }
        assert!(predictor.rotations().len() <= 2, "seed {seed}");
    }
    assert!(replayed > 50, "{replayed}");
}
