//! Works out what threads that work and pass messages do when, and records that on the fake clock.

use std::collections::{HashMap, VecDeque};
use std::sync::mpsc;

use timertree::__private::FakeClock;
use timertree::Profile;

pub type Channel = (&'static str, u64);

/// The nanoseconds from a send until a thread that waits for it goes on.
const LATENCY: u64 = 20_000;

#[derive(Clone)]
pub enum Op {
    /// A scope of that name and so many nanoseconds.
    Work(&'static str, u64),
    /// The thread that gets the message runs these next.
    Send(Channel, Vec<Op>),
    Receive(Channel),
    /// Several receives within one wait, unless messages are marked.
    ReceiveAll(Vec<Channel>),
    /// Blocks while the channel holds more than so many messages. That is a wait if the flag says so.
    Room(Channel, usize, bool),
    /// Waits until all other threads have ended.
    Join,
}

/// What each thread does. The first is the main thread, and the others are `worker-1` and so on.
pub type Job = Vec<Vec<Op>>;

#[derive(Clone, Copy, PartialEq)]
pub enum Marks {
    Messages,
    Waits,
    None,
}

#[derive(Clone, Copy)]
enum Action {
    Scope(&'static str),
    Wait(&'static str),
    WaitFor(Channel),
    Close,
    Sent(Channel),
}

#[derive(Default)]
struct Thread {
    ops: VecDeque<Op>,
    now: u64,
    actions: Vec<(u64, Action)>,
    /// It has opened the wait of its next op.
    is_waiting: bool,
}

pub struct Run {
    threads: Vec<Thread>,
}

/// Runs the job with the scopes in `faster` that many times as fast.
pub fn simulate(job: &Job, marks: Marks, faster: &[(&str, f64)]) -> Run {
    let thread = |ops: &Vec<Op>| Thread { ops: ops.clone().into(), ..Thread::default() };
    let mut threads: Vec<Thread> = job.iter().map(thread).collect();
    let mut queues: HashMap<Channel, VecDeque<(u64, Vec<Op>)>> = HashMap::new();
    let mut last_receives: HashMap<Channel, u64> = HashMap::new();
    loop {
        // The thread that can go on soonest does, and of those the one that has waited longest.
        let ready_at = |thread: &Thread| match thread.ops.front()? {
            Op::Receive(channel) => Some(thread.now.max(queues.get(channel)?.front()?.0 + LATENCY)),
            Op::Room(channel, capacity, _) => (queues[channel].len() <= *capacity).then(|| {
                let made_room = last_receives.get(channel).filter(|&&time| time > thread.now);
                made_room.map_or(thread.now, |time| time + LATENCY)
            }),
            Op::Join => threads[1..].iter().try_fold(thread.now, |at, other| {
                other.ops.is_empty().then_some(at.max(other.now + LATENCY))
            }),
            _ => Some(thread.now),
        };
        let ready = threads.iter().enumerate().filter_map(|(i, t)| Some((ready_at(t)?, t.now, i)));
        let Some((at, _, next)) = ready.min() else { break };
        let thread = &mut threads[next];
        let mut note = |time, action, is_marked: bool| {
            thread.actions.extend(is_marked.then_some((time, action)))
        };
        let (has_waits, has_messages) = (marks != Marks::None, marks == Marks::Messages);
        match thread.ops.pop_front().unwrap() {
            Op::Work(name, nanos) => {
                let factor: f64 = faster.iter().filter(|f| f.0 == name).map(|f| f.1).product();
                thread.now += (nanos as f64 / factor) as u64;
                note(at, Action::Scope(name), true);
                note(thread.now, Action::Close, true);
            }
            Op::Send(channel, ops) => {
                note(at, Action::Sent(channel), has_messages);
                queues.entry(channel).or_default().push_back((at, ops));
            }
            Op::ReceiveAll(channels) => {
                thread.is_waiting = marks == Marks::Waits;
                note(at, Action::Wait(channels[0].0), thread.is_waiting);
                thread.ops.push_front(Op::ReceiveAll(Vec::new()));
                channels.into_iter().rev().for_each(|c| thread.ops.push_front(Op::Receive(c)));
                // The empty list marks where the wait closes.
                continue;
            }
            Op::Receive(channel) => {
                let open =
                    if has_messages { Action::WaitFor(channel) } else { Action::Wait(channel.0) };
                note(thread.now, open, has_waits && !thread.is_waiting);
                note(at, Action::Close, has_waits && !thread.is_waiting);
                thread.now = at;
                if matches!(thread.ops.front(), Some(Op::ReceiveAll(rest)) if rest.is_empty()) {
                    note(at, Action::Close, std::mem::take(&mut thread.is_waiting));
                    thread.ops.pop_front();
                }
                last_receives.insert(channel, at);
                let (_, ops) = queues.get_mut(&channel).unwrap().pop_front().unwrap();
                ops.into_iter().rev().for_each(|op| thread.ops.push_front(op));
            }
            Op::Room(_, _, is_marked) => {
                note(thread.now, Action::Wait("room"), has_waits && is_marked);
                note(at, Action::Close, has_waits && is_marked);
                thread.now = at;
            }
            Op::Join => {
                note(thread.now, Action::Wait("join"), has_waits);
                note(at, Action::Close, has_waits);
                thread.now = at;
            }
        }
    }
    assert!(threads.iter().all(|thread| thread.ops.is_empty()), "the job hangs");
    Run { threads }
}

/// The fake clock, which is turned back for each thread so that they need not take turns.
pub struct Stage {
    clock: FakeClock,
    /// Since the start of the job.
    now: std::sync::Mutex<u64>,
}

impl Stage {
    fn go_to(&self, time: u64) {
        let before = std::mem::replace(&mut *self.now.lock().unwrap(), time);
        self.clock.advance(time.wrapping_sub(before));
    }

    fn play(&self, thread: &Thread) {
        self.go_to(0);
        drop(timertree::context());
        let mut open = Vec::new();
        for &(time, action) in &thread.actions {
            self.go_to(time);
            match action {
                Action::Scope(name) => open.push(timertree::scope(name)),
                Action::Wait(name) => open.push(timertree::wait(name)),
                Action::WaitFor((name, key)) => open.push(timertree::wait_for(name, key)),
                Action::Close => drop(open.pop()),
                Action::Sent((name, key)) => timertree::sent(name, key),
            }
        }
    }
}

impl Run {
    pub fn wall(&self) -> f64 {
        self.threads[0].now as f64
    }

    /// Records the run with real threads, one after the other. They end in order of time.
    pub fn record(&self, clock: FakeClock) -> Profile {
        timertree::reset();
        let stage = &Stage { clock, now: 0.into() };
        let main = || {
            timertree::__private::claim_root();
            stage.play(&self.threads[0]);
            std::thread::scope(|scope| {
                let mut workers = Vec::new();
                for (number, thread) in self.threads.iter().enumerate().skip(1) {
                    let ((done, is_done), (end, ends)) = (mpsc::channel(), mpsc::channel::<()>());
                    let builder = std::thread::Builder::new().name(format!("worker-{number}"));
                    let handle = builder.spawn_scoped(scope, move || {
                        stage.play(thread);
                        done.send(()).unwrap();
                        ends.recv().unwrap_err();
                    });
                    is_done.recv().unwrap();
                    workers.push((thread.now, end, handle.unwrap()));
                }
                workers.sort_by_key(|worker| worker.0);
                for (time, end, handle) in workers {
                    stage.go_to(time);
                    drop(end);
                    handle.join().unwrap();
                }
            });
            stage.go_to(self.threads[0].now);
            timertree::snapshot()
        };
        std::thread::scope(|scope| scope.spawn(main).join().unwrap())
    }
}
