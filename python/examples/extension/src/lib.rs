//! An extension module whose timed functions show under their Python callers. It needs no set-up.

use pyo3::prelude::*;
use timertree::timed;

#[timed]
fn is_prime(number: u64) -> bool {
    number > 1 && (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor))
}

/// How many primes there are below `limit`.
#[pyfunction]
#[timed]
fn count_primes(limit: u64) -> usize {
    (0..limit).filter(|&number| is_prime(number)).count()
}

#[pymodule(gil_used = false)]
mod timertree_example {
    #[pymodule_export]
    use super::count_primes;
}
