//! Windows of time, longest calls and the ages of open calls, and the findings that they give.

mod calls;
mod simulations;
mod windows;

use serde_json::Value;
use timertree::__private::{FakeClock, begin_history, tick};
use timertree::Profile;

const MS: u64 = 1_000_000;
const SECOND: u64 = 1000 * MS;

/// The fake clock, with the ticks that a recording makes in the background.
struct TickingClock {
    clock: FakeClock,
    until_tick: u64,
}

impl TickingClock {
    fn advance(&mut self, mut nanos: u64) {
        while nanos >= self.until_tick {
            self.clock.advance(self.until_tick);
            nanos -= self.until_tick;
            self.until_tick = tick().as_nanos() as u64;
        }
        self.clock.advance(nanos);
        self.until_tick -= nanos;
    }

    fn work(&mut self, name: &'static str, nanos: u64) {
        let _scope = timertree::scope(name);
        self.advance(nanos);
    }
}

/// Runs a test alone, on a fake clock, with a history.
fn with_history(test: impl FnOnce(&mut TickingClock)) {
    crate::on_fake_clock(|clock| {
        begin_history(true);
        test(&mut TickingClock { clock, until_tick: 0 });
    });
}

/// The sentences of one kind.
fn found(profile: &Profile, kind: &str) -> Vec<String> {
    let findings = profile.findings();
    findings.iter().filter(|finding| finding.kind() == kind).map(ToString::to_string).collect()
}

fn sum(windows: &Value) -> f64 {
    windows.as_array().unwrap().iter().map(|value| value.as_f64().unwrap()).sum()
}
