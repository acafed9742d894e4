//! What reporting costs a parent and its workers, from one worker to ten thousand.
//!
//! `cargo bench --bench scale` prints the figures, and fails if a count is not exact.

#[cfg(target_os = "linux")]
mod measure;

fn main() {
    #[cfg(target_os = "linux")]
    measure::main();
    #[cfg(not(target_os = "linux"))]
    println!("this benchmark reads /proc, so it needs Linux");
}
