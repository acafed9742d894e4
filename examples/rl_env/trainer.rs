//! The parent process: it starts the workers, sends them actions and learns from the rewards.

use std::process::{Child, Command};

use ipc_channel::ipc::IpcOneShotServer;
use timertree::{TimedCommand, timed};

use crate::Result;
use crate::learner::Learner;
use crate::options::Options;
use crate::protocol::{Actions, Observations, Port};
use crate::worker::BATCH;

const EPISODE_STEPS: u64 = 100;

struct Worker {
    child: Child,
    port: Port,
}

/// Returns each episode's mean reward for a step.
#[timed]
pub fn train(options: &Options) -> Result<Vec<f32>> {
    let spawn = |seed| Worker::spawn(seed, options.steps);
    let workers = (1..=options.workers).map(spawn).collect::<Result<Vec<_>>>()?;
    let mut learner = Learner::new(workers.len() * BATCH);
    let mut seen: Vec<Observations> =
        workers.iter().map(|worker| worker.port.get()).collect::<Result<_>>()?;

    let mut rewards = Vec::new();
    for done in (0..options.steps).step_by(EPISODE_STEPS as usize) {
        let steps = EPISODE_STEPS.min(options.steps - done);
        play_episode(&workers, &mut learner, &mut seen, steps)?;
        let reward = learner.learn() / steps as f32;
        timertree::set_gauge("reward", reward.into());
        rewards.push(reward);
    }
    for mut worker in workers {
        let _exit = timertree::wait("worker_exit");
        if !worker.child.wait()?.success() {
            return Err("a worker failed".into());
        }
    }
    Ok(rewards)
}

#[timed]
fn play_episode(
    workers: &[Worker],
    learner: &mut Learner,
    seen: &mut [Observations],
    steps: u64,
) -> Result<()> {
    for step in 1..=steps {
        for (index, worker) in workers.iter().enumerate() {
            let agents = learner.act(index * BATCH, &seen[index].agents);
            worker.port.put(&Actions { agents, restart: step == steps })?;
        }
        for (index, worker) in workers.iter().enumerate() {
            seen[index] = worker.port.get()?;
            learner.credit(index * BATCH, &seen[index].agents);
        }
    }
    Ok(())
}

impl Worker {
    fn spawn(seed: u64, steps: u64) -> Result<Self> {
        let (server, name) = IpcOneShotServer::new()?;
        let child = Command::new(std::env::current_exe()?)
            .args(["--worker", &name, &seed.to_string(), "--steps", &steps.to_string()])
            .timed_worker("env")
            .spawn()?;
        let _start = timertree::wait("worker_start");
        let (_, (sender, receiver)) = server.accept()?;
        Ok(Self { child, port: Port(sender, receiver) })
    }
}
