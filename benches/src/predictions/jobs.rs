//! Jobs of four workers whose work is sleep, so that they need no cores. The pool has threads, and
//! the others have processes.

use std::io::{Read, Write};
use std::process::{Child, Stdio};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use timertree::{Scope, TimedCommand};

use crate::rounds::child;

const WORKERS: u64 = 4;
const STEPS: u64 = 40;

#[derive(Clone, Copy)]
struct Job<'a> {
    shape: &'a str,
    /// `messages`, or `waits` for those alone.
    marks: &'a str,
    halved: &'a str,
}

/// The arguments are the fields of a [`Job`], and in a worker its number.
pub fn run(arguments: &[&str]) -> Vec<f64> {
    let &[shape, marks, halved, ref worker @ ..] = arguments else { panic!("expected a job") };
    let (job, _recording) = (Job { shape, marks, halved }, timertree::start());
    match worker {
        [number] => job.serve(number.parse().expect("a number")),
        _ if shape == "pool" => job.run_pool(),
        _ => job.run_processes(),
    }
    Vec::new()
}

impl Job<'_> {
    fn work(self, name: &'static str, millis: u64) {
        let _scope = timertree::scope(name);
        std::thread::sleep(Duration::from_millis(millis) / if name == self.halved { 2 } else { 1 });
    }

    fn sent(self, name: &str, key: u64) {
        if self.marks == "messages" {
            timertree::sent(name, key);
        }
    }

    fn wait(self, name: &'static str, key: u64) -> Scope {
        if self.marks == "messages" {
            timertree::wait_for(name, key)
        } else {
            timertree::wait(name)
        }
    }

    fn step(self, step: u64, worker: u64) {
        let [physics, render] = match self.shape {
            "rotating" => [if step % WORKERS == worker { 32 } else { 8 }, 4],
            "runner-up" if worker == 2 => [32, 2],
            "runner-up" => [8, 20],
            // From 12 to 36 ms, in no order.
            _ => [12 + (step * WORKERS + worker) * 11 % 25, 4],
        };
        self.work("physics", physics);
        self.work("render", render);
    }

    fn serve(self, worker: u64) {
        for step in 0..STEPS {
            let waiting = self.wait("action", worker);
            std::io::stdin().read_exact(&mut [0]).expect("the parent sends");
            drop(waiting);
            self.step(step, worker);
            self.sent("result", worker);
            std::io::stdout().write_all(b"\n").expect("the parent reads");
        }
    }

    fn run_processes(self) {
        let spawn = |worker: u64| {
            let Self { shape, marks, halved } = self;
            let mut command = child(&["predictions", shape, marks, halved, &worker.to_string()]);
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).timed_worker("env");
            (worker, command.spawn().expect("it starts"))
        };
        let mut workers: Vec<(u64, Child)> = (0..WORKERS).map(spawn).collect();
        let send = |(worker, child): &mut (u64, Child)| {
            self.sent("action", *worker);
            child.stdin.as_mut().expect("a pipe").write_all(&[0]).expect("the worker reads");
        };
        let receive = |(worker, child): &mut (u64, Child)| {
            let _waiting = self.wait("result", *worker);
            child.stdout.as_mut().expect("a pipe").read_exact(&mut [0]).expect("the worker sends");
        };
        for step in 0..STEPS {
            if self.shape == "pipelined" {
                for worker in &mut workers {
                    (step > 0).then(|| receive(worker));
                    self.work("policy", 6);
                    send(worker);
                }
            } else {
                self.work("policy", 6);
                workers.iter_mut().for_each(send);
                workers.iter_mut().for_each(receive);
            }
        }
        if self.shape == "pipelined" {
            workers.iter_mut().for_each(receive);
        }
        let _waiting = timertree::wait("exit");
        workers.iter_mut().for_each(|(_, child)| assert!(child.wait().expect("it ran").success()));
    }

    /// The main thread keeps two jobs for each worker on their way.
    fn run_pool(self) {
        let ((jobs, queue), (done, results)) = (mpsc::channel(), mpsc::channel());
        let (queue, done, context) = (&Mutex::new(queue), &done, &timertree::context());
        let take = move || {
            let _waiting = self.wait("job", 0);
            queue.lock().expect("no panic").recv().expect("the main thread sends")
        };
        std::thread::scope(|threads| {
            for _ in 0..WORKERS {
                threads.spawn(move || {
                    let _group = context.enter("pool");
                    while let Some(job) = take() {
                        self.step(job / WORKERS, job % WORKERS);
                        self.sent("result", 0);
                        done.send(()).expect("the main thread receives");
                    }
                });
            }
            let (all, ahead) = (STEPS * WORKERS, 2 * WORKERS);
            for job in 0..all + ahead {
                if job >= ahead {
                    let _waiting = self.wait("result", 0);
                    results.recv().expect("a worker sends");
                }
                (job < all).then(|| self.work("policy", 5));
                if job < all + WORKERS {
                    self.sent("job", 0);
                    jobs.send(Some(job).filter(|_| job < all)).expect("a worker receives");
                }
            }
        });
    }
}
