//! How far the percentiles of every node of a tree lie from the exact ones.

use super::fake_clock::FakeTree;
use super::{SIZES, checked_nodes};
use crate::rounds::in_child;
use crate::walks::walks;

const QUANTILES: [f64; 3] = [0.5, 0.95, 0.99];

/// For each quantile, the mean and the worst error over all nodes, in percent.
pub fn measure(arguments: &[&str]) -> Vec<f64> {
    let [paths] = arguments else { panic!("expected a number of paths") };
    let paths: u32 = paths.parse().expect("a number of paths");
    let tree = FakeTree::install();
    let mut durations = vec![Vec::new(); paths as usize + 1];
    for walk in walks(paths, super::calls()) {
        tree.run(walk, &mut |node, nanos| durations[node].push(nanos));
    }
    let profile = timertree::snapshot();
    checked_nodes(&profile, paths);

    let mut errors = QUANTILES.map(|_| [0.0, 0.0]);
    for (index, durations) in durations.iter_mut().enumerate().skip(1) {
        let node = profile.find(&tree.path(index)).expect("every path was walked");
        assert_eq!(node.count(), durations.len() as u64);
        assert_eq!(node.total().as_nanos(), durations.iter().sum::<u64>().into());
        durations.sort_unstable();
        for (quantile, [mean, worst]) in QUANTILES.into_iter().zip(&mut errors) {
            let nearest_rank = (quantile * durations.len() as f64).ceil() as usize;
            let reported = node.quantile(quantile).expect("the node has calls").as_nanos();
            let error = (reported as f64 / durations[nearest_rank - 1] as f64 - 1.0).abs() * 100.0;
            *mean += error / f64::from(paths);
            *worst = error.max(*worst);
        }
    }
    errors.concat()
}

pub fn report() {
    println!("The error of a node's percentiles against the exact ones: mean, and worst node.\n");
    println!("{:>7}{:>18}{:>18}{:>18}", "paths", "p50", "p95", "p99");
    for paths in SIZES {
        let errors = in_child(&["percentiles", &paths.to_string()]);
        let cell = |pair: &[f64]| format!("{:>18}", format!("{:.2}%, {:.2}%", pair[0], pair[1]));
        println!("{paths:>7}{}", errors.chunks(2).map(cell).collect::<String>());
    }
    println!();
}
