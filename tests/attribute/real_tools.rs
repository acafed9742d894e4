//! The attribute among real tools.

use std::fs;

use crate::cargo::{cargo, succeed};
use crate::user_crate::user_crate;

#[test]
#[ignore = "needs clippy"]
fn the_expansion_trips_no_lint_of_clippys() {
    let folder = user_crate("restricted", 2024, "timertree", "");
    fs::write(folder.join("src/lib.rs"), include_str!("programs/restricted.rs")).unwrap();
    succeed(&mut cargo(folder, "clippy --offline"));
}
