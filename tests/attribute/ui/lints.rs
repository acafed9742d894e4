#![deny(dead_code, unreachable_code, unused_variables, unused_mut)]

use timertree::timed;

#[timed]
fn never_called() {}

#[timed]
async fn careless(unused: u8, mut unchanged: u8) -> u8 {
    return unchanged;
    0
}

fn main() {
    drop(careless(1, 2));
}
