//! Checks that the hot path is compiled in the user's crate, where a thread-local is cheapest.
//!
//! That ends without any warning if the library itself comes to use the same instance of a generic
//! function. On x86-64, a call into another crate goes through a table, so its target has no name.

use std::hint::black_box;
use std::process::Command;

use crate::tools::run;

#[timertree::timed]
#[inline(never)]
#[unsafe(no_mangle)]
fn uses_the_hot_path() {
    let _scope = timertree::scope("literal");
    black_box(timertree::snapshot());
}

pub fn check() {
    if !cfg!(target_arch = "x86_64") {
        return;
    }
    black_box(uses_the_hot_path as fn());
    let program = std::env::current_exe().expect("this program's path");
    let arguments = ["--demangle", "--disassemble=uses_the_hot_path"];
    let (code, _) = run(Command::new("objdump").args(arguments).arg(program));
    let is_own =
        |name: &str| code.lines().any(|line| line.contains(name) && !line.contains("%rip"));
    assert!(!is_own("::snapshot"), "this check cannot tell the library's code from ours:\n{code}");
    for name in ["hot::open_site", "hot::open_literal", "hot::close_timed"] {
        assert!(is_own(name), "{name} is the library's instance; see `SERVES` in hot.rs:\n{code}");
    }
}
