//! A crate of a user's own that depends on timertree without default features.
//!
//! All such crates share one target folder, so the tests build timertree's dependencies only once
//! more. trybuild would build them, and every dev-dependency too, in a folder of its own.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cargo::{CHECKOUT, target};

/// Writes the manifest of a crate, which ends with `rest`, and returns the crate's folder. The crate
/// knows timertree as `alias`.
pub fn user_crate(name: &str, edition: u16, alias: &str, rest: &str) -> PathBuf {
    let folder = target().join(name);
    fs::create_dir_all(folder.join("src")).unwrap();
    let manifest = format!(
        "[workspace]\n[package]\nname = '{name}'\nedition = '{edition}'\n[dependencies.{alias}]\n\
         package = 'timertree'\npath = '{CHECKOUT}'\ndefault-features = false\n{rest}"
    );
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(Path::new(CHECKOUT).join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    folder
}
