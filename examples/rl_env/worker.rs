//! A worker process: one batch of environments, stepped when the trainer sends actions.

use fastrand::Rng;
use ipc_channel::ipc::{self, IpcSender};
use timertree::timed;

use crate::Result;
use crate::cart_pole::CartPole;
use crate::options::Options;
use crate::protocol::{Actions, Observation, Observations, Port};

/// The environments in one worker.
pub const BATCH: usize = 1024;

pub fn run(server: &str, number: u64, options: &Options) -> Result<()> {
    let (to_worker, from_trainer) = ipc::bytes_channel()?;
    let (to_trainer, from_worker) = ipc::bytes_channel()?;
    IpcSender::connect(server.into())?.send((to_worker, from_worker))?;
    let trainer = Port::of_worker(number, to_trainer, from_trainer);

    let mut batch =
        Batch { poles: Vec::new(), rewards: vec![0.0; BATCH], rng: Rng::with_seed(number) };
    batch.restart();
    trainer.put(|| batch.observations())?;
    for _ in 0..options.steps {
        let (pushes, restart) = trainer.get(|Actions { agents, restart }| {
            let pushes = agents.iter().map(|action| action.motors.iter().sum());
            (pushes.collect::<Vec<f32>>(), restart)
        })?;
        batch.step(&pushes, restart, options.substeps);
        trainer.put(|| batch.observations())?;
    }
    Ok(())
}

struct Batch {
    poles: Vec<CartPole>,
    /// Of the last step.
    rewards: Vec<f32>,
    rng: Rng,
}

impl Batch {
    #[timed(name = "step")]
    fn step(&mut self, pushes: &[f32], restart: bool, substeps: u64) {
        for ((pole, reward), &push) in self.poles.iter_mut().zip(&mut self.rewards).zip(pushes) {
            *reward = pole.advance(push, substeps);
        }
        if restart {
            let _restart = timertree::scope("restart");
            self.restart();
        }
    }

    /// Neighbours start alike, because the learner compares them.
    fn restart(&mut self) {
        self.poles = (0..BATCH / 2).flat_map(|_| [CartPole::new(&mut self.rng); 2]).collect();
    }

    fn observations(&self) -> Observations {
        let agents = self.poles.iter().zip(&self.rewards);
        let agents =
            agents.map(|(pole, &reward)| Observation { sensors: pole.sensors().into(), reward });
        Observations { agents: agents.collect() }
    }
}
