use timertree::timed;

#[timed(label = "step")]
fn unknown() {}

#[timed(name = step)]
fn unquoted() {}

#[timed(sample = 0)]
fn never() {}

#[timed(wait, wait)]
fn twice() {}

#[timed(name = "step", generics)]
fn both() {}

#[timed(crate = "timertree")]
fn quoted() {}

fn main() {
    let _ = (unknown(), unquoted(), never(), twice());
}
