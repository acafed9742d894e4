//! Times two functions, and prints the table when `main` ends.

use timertree::timed;

#[timed]
fn is_prime(n: u64) -> bool {
    n > 1 && (2..=n.isqrt()).all(|divisor| !n.is_multiple_of(divisor))
}

#[timed]
fn count_primes(below: u64) -> usize {
    (0..below).filter(|&n| is_prime(n)).count()
}

fn main() {
    let _recording = timertree::start();
    let primes = count_primes(1_000_000);
    let _print = timertree::scope("print");
    println!("{primes} primes below a million");
}
