//! What a timeline keeps, and that it survives the wire.

use super::*;
use crate::Profile;

const SECOND: u64 = 1_000_000_000;

/// Adds a block of calls that end one after another from `time` on. A tick is a nanosecond.
pub(crate) fn add_calls(timeline: &mut Timeline, key: u64, stream: Stream, time: u64, calls: u64) {
    let seen = Anchor { ticks: time + 10 * calls, nanos: time + 10 * calls };
    timeline.processes.insert(key, Process { pid: 1, seen, ..Process::default() });
    let thread = timeline.threads.entry(key).or_default();
    (thread.process, thread.changed) = (key, seen.nanos);
    thread.events[stream as usize].end += calls;
    let (mut writer, label) =
        (BlockWriter::default(), Label { kind: LabelKind::Call, name: "f".into() });
    for call in 1..=calls {
        writer.push(stream, (0, &label), Event { end: time + 10 * call, duration: 5, value: call });
    }
    let next = thread.events[stream as usize].end;
    timeline.push(writer.finish((key, stream), next, seen, |ticks| ticks).unwrap());
}

fn hiccup(name: &str, start: u64, duration: u64) -> Highlight {
    Highlight { reason: Reason::SlowCall, name: name.into(), start, end: start + duration }
}

fn names(highlights: &Highlights) -> Vec<&str> {
    highlights.iter().map(|highlight| &*highlight.name).collect()
}

pub(crate) fn random(rng: &mut fastrand::Rng) -> Profile {
    let mut timeline = Timeline::default();
    for round in 0..rng.u64(1..12) {
        let stream = Stream::ALL[rng.usize(..Stream::ALL.len())];
        add_calls(&mut timeline, rng.u64(..3), stream, round * SECOND, rng.u64(1..9));
        timeline.highlights.add(hiccup("f", round * SECOND, rng.u64(..SECOND)));
    }
    for thread in timeline.threads.values_mut() {
        let label = Label { kind: LabelKind::Wait, name: "é".into() };
        thread.open.push(OpenCall { label, start: rng.u64(..SECOND) });
    }
    Profile { timeline: Some(Box::new(timeline)), ..Profile::default() }
}

#[test]
fn a_block_gives_back_any_events_with_their_labels() {
    let (mut rng, mut writer) = (fastrand::Rng::with_seed(1), BlockWriter::default());
    let labels = ["a", "", "ü"].map(|name| Label { kind: LabelKind::Gauge, name: name.into() });
    for len in 1..100 {
        let mut number = || rng.u64(..) >> rng.u32(..64);
        let event = |_| {
            (number() as usize % 3, Event { end: number(), duration: number(), value: number() })
        };
        let events: Vec<_> = (0..len).map(event).collect();
        events
            .iter()
            .for_each(|&(at, event)| writer.push(Stream::Gauges, (at, &labels[at]), event));
        let block = writer.finish((0, Stream::Gauges), len, Anchor::default(), |t| t).unwrap();
        let mut read = Vec::new();
        block.read(|_, name, event| read.push((name, event))).unwrap();
        assert_eq!(read, Vec::from_iter(events.iter().map(|&(at, e)| (&*labels[at].name, e))));
    }
}

#[test]
fn a_timeline_survives_the_binary_form() {
    let mut rng = fastrand::Rng::with_seed(2);
    for _ in 0..50 {
        let profile = random(&mut rng);
        assert_eq!(Profile::from_bytes(&profile.to_bytes()).unwrap().timeline, profile.timeline);
    }
}

#[test]
fn the_stretch_around_one_threads_hiccup_is_kept_of_all_threads_within_the_limit() {
    const ROOM: usize = 40_000;
    let mut timeline = Timeline::default();
    for second in 0..5000 {
        for key in 0..3 {
            add_calls(&mut timeline, key, Stream::ShortCalls, second * SECOND, 300);
            add_calls(&mut timeline, key, Stream::LongCalls, second * SECOND, 2);
        }
        if second == 1002 {
            timeline.highlights.add(hiccup("render", 1000 * SECOND, 2 * SECOND));
        }
        timeline.trim(ROOM);
        assert!(timeline.blocks().map(|block| block.bytes.len()).sum::<usize>() <= 3 * ROOM);
    }
    let kept = |stream, seconds: std::ops::Range<u64>| {
        let blocks = timeline.blocks().filter(|block| block.stream == stream);
        blocks.filter(|block| seconds.contains(&(block.span.0 / SECOND))).count()
    };
    for stream in [Stream::ShortCalls, Stream::LongCalls] {
        assert_eq!([kept(stream, 0..999), kept(stream, 999..1003)], [0, 12]);
        assert_eq!([kept(stream, 1003..4000), kept(stream, 4995..5000)], [0, 15]);
    }
    assert!(kept(Stream::LongCalls, 4000..5000) > 3 * kept(Stream::ShortCalls, 4000..5000));
}

#[test]
fn a_hiccup_of_hours_keeps_both_its_ends_and_leaves_room_for_the_last_stretch() {
    let mut timeline = Timeline::default();
    for second in 0..9000 {
        add_calls(&mut timeline, 0, Stream::LongCalls, second * SECOND, 20);
        if (101..=8000).contains(&second) {
            timeline.highlights.add(hiccup("stuck", 100 * SECOND, (second - 100) * SECOND));
        }
        timeline.trim(50_000);
    }
    assert_eq!(names(&timeline.highlights), ["stuck"]);
    let has = |second| timeline.blocks().any(|block| block.span.0 / SECOND == second);
    assert_eq!([99, 100, 4000, 8000, 8999].map(has), [true, true, false, true, true]);
}

#[test]
fn small_stalls_leave_room_for_all_that_happened_during_the_worst_hiccup() {
    const TENTH: u64 = SECOND / 10;
    let mut timeline = Timeline::default();
    for tenth in 0..2000 {
        add_calls(&mut timeline, 0, Stream::MediumCalls, tenth * TENTH, 200);
        match tenth {
            130 => timeline.highlights.add(hiccup("render", 100 * TENTH, 30 * TENTH)),
            200.. if tenth % 100 == 0 => {
                timeline.highlights.add(hiccup("io", tenth * TENTH, TENTH))
            }
            _ => {}
        }
        timeline.trim(200_000);
    }
    let during = timeline.blocks().filter(|block| (100..130).contains(&(block.span.0 / TENTH)));
    assert_eq!(during.count(), 30);
}

#[test]
fn one_hiccup_is_named_by_its_innermost_call_that_is_no_wait() {
    let mut highlights = Highlights::default();
    highlights.add(hiccup("step", 990, 2030));
    highlights.add(hiccup("render", 1000, 2000));
    highlights.add(Highlight { reason: Reason::SlowWait, ..hiccup("collect", 1010, 1990) });
    highlights.add(Highlight { reason: Reason::SlowWait, ..hiccup("idle", 0, 90_000) });
    assert_eq!(names(&highlights), ["render", "idle"]);
}

#[test]
fn a_frequent_name_does_not_push_out_a_rare_one() {
    let mut highlights = Highlights::default();
    let mark = |name, time| Highlight { reason: Reason::Mark, ..hiccup(name, time, 0) };
    highlights.add(hiccup("rare", 0, 10));
    highlights.add(mark("NaN", 0));
    for n in 1..200 {
        highlights.add(hiccup("save", n * SECOND, 1000 + n));
        highlights.add(mark("epoch", n * SECOND));
    }
    assert_eq!((&names(&highlights)[..2], highlights.iter().len()), (&["rare", "NaN"][..], 48));
    assert!(highlights.iter().skip(2).all(|highlight| highlight.start > 160 * SECOND));
}

#[test]
fn threads_without_end_are_forgotten_and_their_events_counted() {
    let mut timeline = Timeline::default();
    for key in 0..20_000 {
        add_calls(&mut timeline, key, Stream::LongCalls, key * SECOND, 2);
        timeline.trim(1 << 20);
    }
    let known = timeline.threads.len();
    assert!(known <= MAX_THREADS && timeline.threads.contains_key(&19_999));
    assert_eq!([timeline.processes.len(), timeline.blocks().count()], [known; 2]);
    assert_eq!(timeline.forgotten + 2 * known as u64, 40_000);
}
