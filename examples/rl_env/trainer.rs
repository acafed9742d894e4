//! The parent process: it starts the workers, sends them actions and learns from the rewards.

use std::ops::Range;
use std::process::{Child, Command};

use ipc_channel::ipc::IpcOneShotServer;
use timertree::{TimedCommand, timed};

use crate::Result;
use crate::learner::Learner;
use crate::options::Options;
use crate::protocol::{Action, Actions, Observations, Port};
use crate::worker::BATCH;

const EPISODE_STEPS: u64 = 100;

struct Worker {
    child: Child,
    port: Port,
    /// The learner's numbers for its agents.
    agents: Range<usize>,
}

/// Returns each episode's mean reward for a step.
#[timed]
pub fn train(options: &Options) -> Result<Vec<f32>> {
    let spawn = |index| Worker::spawn(index, options);
    let workers = (0..options.workers as usize).map(spawn).collect::<Result<Vec<_>>>()?;
    let mut learner = Learner::new(workers.len() * BATCH);
    {
        let _start = timertree::scope("first_observations");
        workers.iter().try_for_each(|worker| worker.observe(&mut learner))?;
    }

    let mut rewards = Vec::new();
    for done in (0..options.steps).step_by(EPISODE_STEPS as usize) {
        let steps = EPISODE_STEPS.min(options.steps - done);
        play_episode(&workers, &mut learner, steps)?;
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

/// Each worker has its next actions before the trainer turns to another, so all run at once.
#[timed]
fn play_episode(workers: &[Worker], learner: &mut Learner, steps: u64) -> Result<()> {
    for done in 0..=steps {
        for worker in workers {
            if done > 0 {
                worker.observe(learner)?;
            }
            if done < steps {
                worker.act(learner, done + 1 == steps)?;
            }
        }
    }
    Ok(())
}

impl Worker {
    fn observe(&self, learner: &mut Learner) -> Result<()> {
        self.port.get(|seen: Observations| learner.observe(self.agents.clone(), &seen.agents))
    }

    fn act(&self, learner: &Learner, restart: bool) -> Result<()> {
        let actions = learner.act(self.agents.clone()).into_iter();
        let actions = actions.map(|push| Action { motors: vec![push] });
        self.port.put(|| Actions { agents: actions.collect(), restart })
    }

    fn spawn(index: usize, options: &Options) -> Result<Self> {
        let (server, name) = IpcOneShotServer::new()?;
        let number = index as u64 + 1;
        let child = Command::new(std::env::current_exe()?)
            .args(["--worker", &name, &number.to_string(), "--steps", &options.steps.to_string()])
            .args(["--substeps", &options.substeps.to_string()])
            .timed_worker("env")
            .spawn()?;
        let _start = timertree::wait("worker_start");
        let (_, (sender, receiver)) = server.accept()?;
        let port = Port::of_trainer(number, sender, receiver);
        Ok(Self { child, port, agents: index * BATCH..(index + 1) * BATCH })
    }
}
