//! The program around each real crate: `PROGRAM INPUT SIZE OUTPUT`.
//!
//! The `real` section builds it twice with one of the other files here as `workload`: against the
//! published crate, and with the feature `timed` against a copy in which every function is timed.
//! It prints the CPU seconds of the work, and those of ending the recording.

#[expect(dead_code, reason = "the file is shared with the benchmark")]
mod usage;
mod workload;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [input, size, output] = &arguments[..] else { panic!("expected INPUT SIZE OUTPUT") };
    let input = std::fs::read(input).expect("the input can be read");
    let size = size.parse().expect("the size is a number");

    let start = usage::cpu_seconds();
    #[cfg(feature = "timed")]
    let recording = timertree::start();
    let result = workload::run(&input, size);
    let worked = usage::cpu_seconds();
    #[cfg(feature = "timed")]
    recording.finish().expect("the profile can be saved");
    println!("{} {}", worked - start, usage::cpu_seconds() - worked);

    std::fs::write(output, result).expect("the output can be written");
}
