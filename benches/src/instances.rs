//! Checks that the hot path is compiled in the user's crate, where a thread-local is cheapest.
//!
//! That ends without any warning if the library itself comes to use the same instance of a generic
//! function. The library's instances are global symbols, and those of a program are local ones.

use std::collections::BTreeSet;
use std::hint::black_box;

use crate::tools::inspect_program;

#[timertree::timed]
#[inline(never)]
#[unsafe(no_mangle)]
fn uses_the_hot_path() {
    let _scope = timertree::scope("literal");
    black_box(timertree::snapshot());
}

/// The hexadecimal numbers in a line.
fn addresses(line: &str) -> impl Iterator<Item = u64> {
    let words = line.split([' ', '\t', '+']).map(|word| word.trim_start_matches("0x"));
    words.filter_map(|word| u64::from_str_radix(word, 16).ok())
}

/// The addresses that [`uses_the_hot_path`] calls, directly or through a pointer.
fn called() -> BTreeSet<u64> {
    let code =
        inspect_program("objdump", &["--no-show-raw-insn", "--disassemble=uses_the_hot_path"]);
    let mut called: BTreeSet<u64> = code.iter().flat_map(|line| addresses(line)).collect();
    for relocation in inspect_program("objdump", &["--dynamic-reloc"]) {
        if let [pointer, target] = addresses(&relocation).collect::<Vec<_>>()[..]
            && called.contains(&pointer)
        {
            called.insert(target);
        }
    }
    called
}

pub fn check() {
    if !cfg!(target_arch = "x86_64") {
        return;
    }
    black_box(uses_the_hot_path as fn());
    let (called, symbols) = (called(), inspect_program("nm", &["--demangle"]));
    let is_own = |name: &str| {
        let is_called = |line: &&String| addresses(line).take(1).any(|at| called.contains(&at));
        let symbol = symbols.iter().filter(|line| line.ends_with(name)).find(is_called);
        symbol.unwrap_or_else(|| panic!("found no call of {name}")).contains(" t ")
    };
    assert!(!is_own("::snapshot"), "this check cannot tell the library's code from ours");
    for name in ["hot::open_site", "hot::open_literal", "hot::close_timed"] {
        assert!(is_own(name), "{name} is the library's instance; see `SERVES` in hot.rs");
    }
}
