use timertree::timed;

#[timed]
const fn limit() -> u8 {
    3
}

#[timed]
struct Env;

trait Gym {
    #[timed]
    fn step(&self);
}

fn main() {
    let _ = (limit(), Env);
}
