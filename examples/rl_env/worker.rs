//! A worker process: one batch of environments, stepped when the trainer sends actions.

use fastrand::Rng;
use ipc_channel::ipc::{self, IpcSender};
use timertree::timed;

use crate::Result;
use crate::cart_pole::CartPole;
use crate::protocol::{Actions, Observation, Observations, Port};

/// The environments in one worker.
pub const BATCH: usize = 512;

pub fn run(server: &str, seed: u64, steps: u64) -> Result<()> {
    let (to_worker, from_trainer) = ipc::bytes_channel()?;
    let (to_trainer, from_worker) = ipc::bytes_channel()?;
    IpcSender::connect(server.into())?.send((to_worker, from_worker))?;
    let trainer = Port(to_trainer, from_trainer);

    let mut batch = Batch { poles: Vec::new(), rng: Rng::with_seed(seed) };
    batch.restart();
    trainer.put(&batch.observe(&[0.0; BATCH]))?;
    for _ in 0..steps {
        let observations = batch.step(&trainer.get()?);
        trainer.put(&observations)?;
    }
    Ok(())
}

struct Batch {
    poles: Vec<CartPole>,
    rng: Rng,
}

#[timed]
impl Batch {
    fn step(&mut self, actions: &Actions) -> Observations {
        let rewards = self.physics(actions);
        if actions.restart {
            self.restart();
        }
        self.observe(&rewards)
    }

    fn physics(&mut self, actions: &Actions) -> Vec<f32> {
        let pushed = self.poles.iter_mut().zip(&actions.agents);
        pushed.map(|(pole, action)| pole.advance(action.push)).collect()
    }

    /// Neighbours start alike, because the learner compares them.
    fn restart(&mut self) {
        self.poles = (0..BATCH / 2).flat_map(|_| [CartPole::new(&mut self.rng); 2]).collect();
    }

    fn observe(&self, rewards: &[f32]) -> Observations {
        let agents = self.poles.iter().zip(rewards);
        let observe = |(pole, &reward): (&CartPole, _)| Observation {
            sensors: pole.sensors().into(),
            reward,
        };
        Observations { agents: agents.map(observe).collect() }
    }
}
