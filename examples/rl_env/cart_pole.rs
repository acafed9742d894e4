//! A pole hinged on a cart, which a motor pushes along a track.

use fastrand::Rng;

pub const SENSORS: usize = 4;

const GRAVITY: f32 = 9.81;
const CART_MASS: f32 = 1.0;
const POLE_MASS: f32 = 0.1;
/// From the hinge to the pole's centre, in metres.
const ARM: f32 = 0.5;
const MOTOR_FORCE: f32 = 10.0;
const HALF_TRACK: f32 = 2.4;
/// Past this angle, in radians, the pole has fallen and earns no more.
const FALLEN: f32 = 0.6;
const STEP_SECONDS: f32 = 0.04;

#[derive(Clone, Copy)]
pub struct CartPole {
    position: f32,
    speed: f32,
    angle: f32,
    spin: f32,
    has_failed: bool,
}

impl CartPole {
    /// Nearly upright and nearly at rest.
    pub fn new(rng: &mut Rng) -> Self {
        let [position, speed, angle, spin] = [(); SENSORS].map(|()| rng.f32() * 0.4 - 0.2);
        Self { position, speed, angle, spin, has_failed: false }
    }

    pub fn sensors(&self) -> [f32; SENSORS] {
        [self.position, self.speed, self.angle, self.spin]
    }

    /// Moves on by one step of semi-implicit Euler substeps, and returns the reward, from 0 to 1.
    pub fn advance(&mut self, push: f32, substeps: u64) -> f32 {
        const MASS: f32 = CART_MASS + POLE_MASS;
        let (force, dt) = (push.clamp(-1.0, 1.0) * MOTOR_FORCE, STEP_SECONDS / substeps as f32);
        for _ in 0..substeps {
            let (sin, cos) = self.angle.sin_cos();
            let drive = (force + POLE_MASS * ARM * self.spin * self.spin * sin) / MASS;
            let turn =
                (GRAVITY * sin - cos * drive) / (ARM * (4.0 / 3.0 - POLE_MASS * cos * cos / MASS));
            self.speed += dt * (drive - POLE_MASS * ARM * turn * cos / MASS);
            self.spin += dt * turn;
            self.position += dt * self.speed;
            self.angle += dt * self.spin;
        }
        self.has_failed |= self.angle.abs() > FALLEN || self.position.abs() > HALF_TRACK;
        let error = (self.angle.abs() / FALLEN + self.position.abs() / HALF_TRACK) / 2.0;
        if self.has_failed { 0.0 } else { 1.0 - error }
    }
}
