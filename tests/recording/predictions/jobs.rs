//! Seeded jobs of the usual shapes. Each has the scopes `physics` and `render` in its workers, and
//! `policy` in its main thread.

use fastrand::Rng;

use super::simulator::{Job, Op};

pub const MS: u64 = 1_000_000;

/// Draws the milliseconds of `physics` and of `render` for a step and a worker.
pub type Times<'a> = &'a dyn Fn(u64, u64) -> [f64; 2];

pub struct Shape<'a> {
    pub steps: u64,
    pub workers: u64,
    pub times: Times<'a>,
    pub policy: f64,
    /// Each duration is off by up to this share.
    pub noise: f64,
    pub seed: u64,
}

impl Shape<'_> {
    fn work(&self, rng: &mut Rng, name: &'static str, ms: f64) -> Op {
        Op::Work(name, (ms * MS as f64 * (1.0 + self.noise * (2.0 * rng.f64() - 1.0))) as u64)
    }

    fn step(&self, rng: &mut Rng, step: u64, worker: u64) -> Vec<Op> {
        let [physics, render] = (self.times)(step, worker);
        vec![self.work(rng, "physics", physics), self.work(rng, "render", render)]
    }

    fn with_workers(&self, rng: &mut Rng, mut main: Vec<Op>) -> Job {
        main.push(Op::Join);
        let mut job = vec![main];
        for worker in 0..self.workers {
            let steps = (0..self.steps).flat_map(|step| {
                let answer = Op::Send(("result", worker), vec![]);
                [vec![Op::Receive(("action", worker))], self.step(rng, step, worker), vec![answer]]
                    .concat()
            });
            job.push(steps.collect());
        }
        job
    }

    /// The main thread steps all workers, and waits for all.
    pub fn lockstep(&self) -> Job {
        let (rng, mut main) = (&mut Rng::with_seed(self.seed), Vec::new());
        for _ in 0..self.steps {
            main.push(self.work(rng, "policy", self.policy));
            main.extend((0..self.workers).map(|worker| Op::Send(("action", worker), vec![])));
            main.push(Op::ReceiveAll((0..self.workers).map(|worker| ("result", worker)).collect()));
        }
        self.with_workers(rng, main)
    }

    /// Each worker has its next action before the main thread turns to another.
    pub fn pipelined(&self) -> Job {
        let (rng, mut main) = (&mut Rng::with_seed(self.seed), Vec::new());
        for step in 0..=self.steps {
            for worker in 0..self.workers {
                main.extend((step > 0).then_some(Op::Receive(("result", worker))));
                if step < self.steps {
                    main.push(self.work(rng, "policy", self.policy));
                    main.push(Op::Send(("action", worker), vec![]));
                }
            }
        }
        self.with_workers(rng, main)
    }

    /// One thread makes items in `render`, the next passes them on after `physics`, and the main thread
    /// uses them up. A send blocks while its channel is full, within a wait if `marks_room`.
    pub fn stages(&self, capacity: usize, marks_room: bool) -> Job {
        let (rng, mut job) = (&mut Rng::with_seed(self.seed), vec![Vec::new(); 3]);
        let send = |name| [Op::Send((name, 0), vec![]), Op::Room((name, 0), capacity, marks_room)];
        for step in 0..self.steps * self.workers {
            let [physics, render] = self.step(rng, step, 0).try_into().ok().unwrap();
            job[1].extend([render].into_iter().chain(send("made")));
            job[2].extend([Op::Receive(("made", 0)), physics].into_iter().chain(send("done")));
            job[0].extend([Op::Receive(("done", 0)), self.work(rng, "policy", self.policy)]);
        }
        job[0].push(Op::Join);
        job
    }

    /// Workers take jobs from one queue, in which the main thread keeps up to `depth`.
    pub fn pool(&self, depth: u64) -> Job {
        let (rng, mut main) = (&mut Rng::with_seed(self.seed), Vec::new());
        let (jobs, take) = (self.steps * self.workers, Op::Receive(("job", 0)));
        for job in 0..jobs {
            main.extend((job >= depth).then_some(Op::Receive(("result", 0))));
            main.push(self.work(rng, "policy", self.policy));
            let mut ops = self.step(rng, job / self.workers, job % self.workers);
            ops.extend([Op::Send(("result", 0), vec![]), take.clone()]);
            main.push(Op::Send(("job", 0), ops));
        }
        main.extend((0..self.workers).map(|_| Op::Send(("job", 0), vec![])));
        main.push(Op::Join);
        [vec![main], vec![vec![take]; self.workers as usize]].concat()
    }
}

/// Adds a scope `update` of so many milliseconds to the main thread, after every so many of its `policy`.
pub fn with_updates(mut job: Job, every: usize, ms: u64) -> Job {
    let mut policies = 0;
    let with_update = |op: Op| {
        let is_policy = matches!(op, Op::Work("policy", _));
        policies += usize::from(is_policy);
        let update = (is_policy && policies % every == 0).then_some(Op::Work("update", ms * MS));
        [Some(op), update]
    };
    job[0] = std::mem::take(&mut job[0]).into_iter().flat_map(with_update).flatten().collect();
    job
}
