//! What only a crate of the user's own can show.

use std::path::Path;
use std::process::Command;

const MAIN: &str = r#"
#[inline(never)]
#[unsafe(no_mangle)]
pub fn plain(x: u64) -> u64 { x.rotate_left(7) ^ 99 }

#[tt::timed]
#[inline(never)]
#[unsafe(no_mangle)]
pub fn timed(x: u64) -> u64 { x.rotate_left(7) ^ 99 }

#[inline(never)]
#[unsafe(no_mangle)]
pub fn scoped(x: u64) -> u64 {
    let _scope = tt::scope("scoped");
    tt::add_counter("calls", 1);
    x.rotate_left(7) ^ 99
}

/// In this edition, a temporary at the end of a block outlives the block's locals.
#[tt::timed]
pub async fn borrows_to_the_end(cell: std::cell::RefCell<Vec<u8>>) -> usize { cell.borrow().len() }

fn main() {
    let functions = std::hint::black_box([plain, timed, scoped]);
    let ((), profile) = tt::capture(|| functions.iter().for_each(|f| assert_eq!(f(0), 99)));
    let names: Vec<_> = profile.root().children().map(|node| node.name()).collect();
    // The compiler gives functions with the same code one address.
    let is_same = functions.iter().all(|&f| f as usize == functions[0] as usize);
    println!("{names:?} {is_same}");
}
"#;

/// Builds and runs `MAIN` with timertree under another name.
fn run(name: &str, features: &str, profile: &str) -> String {
    let root = env!("CARGO_MANIFEST_DIR");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::create_dir_all(folder.join("src")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '2021'\n[dependencies]\n\
         tt = {{ package = 'timertree', path = '{root}', default-features = false, features = [{features}] }}"
    );
    std::fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    std::fs::write(folder.join("src/main.rs"), MAIN).unwrap();
    std::fs::copy(Path::new(root).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--offline", "--profile", profile, "--target-dir", "../user-crates"]);
    let output = cargo.current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_dependency_may_be_renamed() {
    assert_eq!(run("renamed", "", "dev"), "[\"renamed::timed\", \"scoped\"] false\n");
}

#[test]
fn with_the_off_feature_timed_code_compiles_to_what_untimed_code_does() {
    assert_eq!(run("off", "'off'", "release"), "[] true\n");
}
