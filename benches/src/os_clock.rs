//! The cost of a scope with `TIMERTREE_CLOCK=os`, as a ratio to two reads of that clock.

use crate::rounds::{Spread, child, numbers_from};
use crate::scopes::{CASES, ON_OS_CLOCK};
use crate::settings;
use crate::timers::{SAMPLED, SCOPE_TIMERS};

pub fn report() {
    println!("One scope on the OS clock, over two reads of `Instant::now`.");
    println!("Median (lowest–highest) of {} processes.\n", settings::rounds());
    println!("{:24}{:14}{:22}{:22}two reads, ns", "", "", "ratio", "scope, ns");
    let scopes = SCOPE_TIMERS.iter().flat_map(|timer| CASES.map(|case| (timer.name, case)));
    for (timer, case) in scopes.chain([(SAMPLED.name, CASES[0])]) {
        let arguments = ["scopes", timer, case, ON_OS_CLOCK];
        let round = |_| numbers_from(child(&arguments).env("TIMERTREE_CLOCK", "os"));
        let results: Vec<Vec<f64>> = (0..settings::rounds()).map(round).collect();
        assert!(results.iter().all(|result| result[2] == 1.0), "timertree reported a wrong count");
        let ratio: Spread = results.iter().map(|result| result[0] / result[1]).collect();
        let [scope, clock] = [0, 1].map(|i| results.iter().map(|r| r[i]).collect::<Spread>());
        println!("{timer:24}{case:14}{ratio:22}{scope:22.1}{clock:.1}");
    }
    println!();
}
