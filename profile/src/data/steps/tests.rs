use super::thinning::MAX_SIZE;
use super::*;
use crate::data::shares::State;
use crate::data::stats::GroupKind;

const START: u64 = 1_700_000_000_000_000_000;

/// A thread that sends a message every `every` nanoseconds, from its message `first` on.
fn sender(id: u64, every: u64, first: u64, count: u64) -> Steps {
    let mut steps = Steps::default();
    let path = steps.paths.child(Target::ROOT, "work", None).id;
    let step = |number| Step {
        start: START + number * every,
        end: START + (number + 1) * every,
        waited: 0,
        event: Event::Sent(Message { channel: id, number: Some(number) }),
        path,
        work: Work::from_slice(&[(path, every)]),
    };
    let sent = (first..first + count).map(step).collect();
    steps.extend(ThreadSteps { id, name: String::new(), top: ROOT, steps: sent });
    steps
}

#[test]
fn a_workers_steps_get_its_name_and_its_group() {
    let mut job = Steps::default();
    let group = job.paths.child(Target::ROOT, "env", Some(GroupKind::Process)).id;
    let worker = Worker { name: "env#2".into(), state: State::Running, continued: false };
    job.add(&sender(1, 10, 0, 2), group, Some((7, &worker)));
    job.add(&sender(1, 10, 2, 3), group, Some((7, &worker)));
    let [thread] = &job.threads[..] else { panic!("one thread") };
    assert_eq!((&*thread.name, thread.top, thread.steps.len()), ("env#2", group, 5));
    let work = thread.steps[4].work[0].0;
    assert_eq!((job.paths.name(work), job.paths.path(work).parent), ("work", group));
}

#[test]
fn a_long_run_keeps_the_same_stretches_of_all_threads_from_all_of_the_run() {
    let (mut job, every) = (Steps::default(), [1_000_000, 3_000_000]);
    for second in 0..300 {
        for (id, every) in (0..).zip(every) {
            let count = 3_000_000_000 / every;
            job.add(&sender(id, every, second * count, count), ROOT, None);
            assert!(job.size <= MAX_SIZE);
        }
    }
    assert!((8..=17).contains(&job.unseen.len()), "{}", job.unseen.len());
    let seen = job.unseen.windows(2).map(|pair| pair[0].end..pair[1].start);
    for stretch in seen {
        for (thread, every) in job.threads.iter().zip(every) {
            let kept = thread.steps.iter().filter(|step| stretch.contains(&step.end)).count();
            let all = (stretch.end - stretch.start) / every;
            assert!(all > 100 && all.abs_diff(kept as u64) <= 1, "{kept} of {all}");
        }
    }
}

#[test]
fn endless_short_threads_stay_bounded() {
    let mut job = Steps::default();
    (0..30_000).for_each(|id| job.add(&sender(id, 1_000_000, id, 1), ROOT, None));
    assert!(job.size <= MAX_SIZE && job.threads.len() > 1000);
}

#[test]
fn threads_that_only_end_are_few_and_have_no_room_to_spare() {
    let mut job = Steps::default();
    for id in 0..3000 {
        let mut thread = sender(id, 1_000_000, id, 1);
        thread.threads[0].steps[0].event = Event::End;
        job.add(&thread, ROOT, None);
        assert!(job.threads.len() <= 400);
    }
    assert!(job.threads.iter().all(|thread| thread.steps.capacity() == 1));
}

#[test]
fn steps_come_back_from_their_bytes_and_damaged_bytes_never_panic() {
    let mut steps = sender(1, 1000, 0, 20);
    steps.add(&sender(2, 700, 5, 20), ROOT, None);
    steps.add_unseen(START + 3..START + 9);
    (steps.host, steps.has_moved_futures) = (5, true);
    let bytes = steps.to_bytes();
    let read = Steps::from_bytes(&bytes).unwrap();
    assert_eq!((&read.threads, &read.unseen), (&steps.threads, &steps.unseen));
    assert_eq!(read.to_bytes(), bytes);

    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..2000 {
        let mut damaged = bytes[..rng.usize(1..=bytes.len() + 200).min(bytes.len())].to_vec();
        let at = rng.usize(..damaged.len());
        damaged[at] = rng.u8(..);
        if let Some(read) = Steps::from_bytes(&damaged) {
            assert!(Steps::from_bytes(&read.to_bytes()).is_some());
        }
    }
}
