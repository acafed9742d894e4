//! A linear policy, trained by evolution strategies.
//!
//! For one episode each agent follows the policy plus some noise, and its neighbour the policy
//! minus that noise. The policy then moves towards whichever of the two earned more.

use std::ops::Range;

use fastrand::Rng;
use timertree::timed;

use crate::cart_pole::SENSORS;
use crate::protocol::Observation;

type Weights = [f32; SENSORS];

const NOISE: f32 = 0.25;
const LEARNING_RATE: f32 = 0.12;

pub struct Learner {
    weights: Weights,
    agents: Vec<Agent>,
    rng: Rng,
}

#[derive(Clone, Copy, Default)]
struct Agent {
    noise: Weights,
    seen: [f32; SENSORS],
    earned: f32,
}

impl Learner {
    /// `agents` is even.
    pub fn new(agents: usize) -> Self {
        let agents = vec![Agent::default(); agents];
        let mut learner = Self { weights: Weights::default(), agents, rng: Rng::with_seed(0) };
        learner.explore();
        learner
    }

    /// How hard the agents with these numbers push, given what they saw last.
    #[timed(name = "policy")]
    pub fn act(&self, agents: Range<usize>) -> Vec<f32> {
        let act = |agent: &Agent| {
            let weights = self.weights.iter().zip(agent.noise).map(|(mean, noise)| mean + noise);
            weights.zip(agent.seen).map(|(weight, sensor)| weight * sensor).sum::<f32>().tanh()
        };
        self.agents[agents].iter().map(act).collect()
    }

    /// Notes what the agents with these numbers saw and earned.
    pub fn observe(&mut self, agents: Range<usize>, observations: &[Observation]) {
        for (agent, observation) in self.agents[agents].iter_mut().zip(observations) {
            agent.seen = observation.sensors[..].try_into().unwrap_or_default();
            agent.earned += observation.reward;
        }
    }

    /// Ends an episode, and returns what an agent earned in it on average.
    #[timed(name = "learn")]
    pub fn learn(&mut self) -> f32 {
        let mut gradient = Weights::default();
        for agent in &self.agents {
            for (slope, noise) in gradient.iter_mut().zip(agent.noise) {
                *slope += agent.earned * noise;
            }
        }
        let length = gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt();
        for (weight, slope) in self.weights.iter_mut().zip(gradient) {
            *weight += LEARNING_RATE * slope / length.max(f32::EPSILON);
        }
        let earned = self.agents.iter().map(|agent| agent.earned).sum::<f32>();
        self.explore();
        earned / self.agents.len() as f32
    }

    fn explore(&mut self) {
        for pair in self.agents.chunks_exact_mut(2) {
            let noise = self.weights.map(|_| NOISE * (2.0 * self.rng.f32() - 1.0));
            pair[0] = Agent { noise, earned: 0.0, ..pair[0] };
            pair[1] = Agent { noise: noise.map(|x| -x), earned: 0.0, ..pair[1] };
        }
    }
}
