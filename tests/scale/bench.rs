//! What reporting costs a parent and its workers, from one worker to ten thousand.
//!
//! `cargo bench --bench scale` prints the figures, and fails if a count is not exact. Name parts after
//! `--` to run only those. `-- soak [SECONDS [SEED]]` runs the soak instead, for 600 seconds by default.

#[cfg(target_os = "linux")]
mod bursts;
#[cfg(target_os = "linux")]
mod measure;
#[cfg(target_os = "linux")]
mod parts;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod soak;

fn main() {
    #[cfg(target_os = "linux")]
    parts::main();
    #[cfg(not(target_os = "linux"))]
    println!("this benchmark reads /proc, so it needs Linux");
}
