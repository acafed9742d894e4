use timertree::timed;

#[timed]
fn wrong_type() -> u8 {
    "text"
}

#[timed]
async fn wrong_async_type() -> u8 {
    let text = "text";
    text
}

struct Env;

#[timed]
impl Env {
    fn unknown_name(&self) {
        missing();
    }
}

fn main() {}
