use timertree::timed;

#[timed(label = "step")]
fn unknown() {}

#[timed(name = step)]
fn unquoted() {}

#[timed(sample = 0)]
fn never() {}

#[timed(wait, wait)]
fn twice() {}

fn main() {
    let _ = (unknown(), unquoted(), never(), twice());
}
