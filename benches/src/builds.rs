//! What timertree adds to a build: time, and code.

use std::hint::black_box;
use std::path::PathBuf;

use crate::rounds::Spread;
use crate::settings;
use crate::tools::{cargo, here, inspect_program};

fn empty_crate(name: &str, dependencies: &str) -> PathBuf {
    let folder = here().join("target/weight").join(name);
    std::fs::create_dir_all(folder.join("src")).expect("a folder for the crate");
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2024'\n[dependencies]\n{dependencies}"
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).expect("it can be written");
    std::fs::write(folder.join("src/lib.rs"), "").expect("it can be written");
    cargo(&folder, &["fetch"]);
    folder
}

fn weight() {
    let crates = [
        empty_crate("ours", "timertree = { path = '../../../..', default-features = false }"),
        empty_crate(
            "baseline",
            "serde = { version = '1', features = ['derive'] }\nserde_json = '1'",
        ),
    ];
    for profile in ["dev", "release"] {
        let clean_build = |folder: &PathBuf| {
            cargo(folder, &["clean"]);
            cargo(folder, &["build", "--offline", "--profile", profile])
        };
        let pairs: Vec<[f64; 2]> =
            (0..settings::rounds()).map(|_| crates.each_ref().map(clean_build)).collect();
        let ours: Spread = pairs.iter().map(|pair| pair[0]).collect();
        let ratio: Spread = pairs.iter().map(|pair| pair[0] / pair[1]).collect();
        println!(
            "a clean {profile} build: {ours:.1} s, {ratio} times serde with derive and serde_json"
        );
    }
}

#[inline(never)]
fn callee(x: u64) -> u64 {
    // It may unwind, as most code may, so the timed function needs a landing pad.
    black_box(100) / x
}

#[inline(never)]
#[unsafe(no_mangle)]
fn size_of_plain(x: u64) -> u64 {
    callee(x) + 1
}

#[timertree::timed]
#[inline(never)]
#[unsafe(no_mangle)]
fn size_of_timed(x: u64) -> u64 {
    callee(x) + 1
}

fn code_size() {
    black_box([size_of_plain, size_of_timed]);
    let symbols = inspect_program("nm", &["--print-size"]);
    let size = |name: &str| {
        let line = symbols.iter().find(|line| line.ends_with(name)).expect("the symbol is there");
        u64::from_str_radix(line.split(' ').nth(1).expect("a size"), 16).expect("a hex number")
    };
    println!(
        "code added to a timed function: {} bytes",
        size(" size_of_timed") - size(" size_of_plain")
    );
}

pub fn report() {
    weight();
    code_size();
}
