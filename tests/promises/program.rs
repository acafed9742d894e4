//! Builds the frozen program, with the first release or with the checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::cargo::{CHECKOUT, cargo, succeed, target};

/// The commit of the first release.
const RELEASE: &str = "8c7f873c9c887fd48ad691b568fbba90ef7ecb3c";

/// The features of the first release, less `off`.
pub const ALL_FEATURES: &str = "ipc,flamegraph,diff,pprof,parking_lot_0_12";

#[derive(Clone, Copy, Debug)]
pub enum Library {
    Released,
    Current,
}

/// The source of the first release, from the checkout's history.
fn released_source() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let (folder, archive) = (target().join("release"), target().join("release.tar"));
        fs::create_dir_all(&folder).unwrap();
        let mut git = Command::new("git");
        git.args(["archive", RELEASE, "--output"]).arg(&archive).current_dir(CHECKOUT);
        let output = git.output().expect("git is needed to get the first release");
        assert!(
            output.status.success(),
            "cannot get the first release, commit {RELEASE}, from the history of {CHECKOUT}; \
             a shallow clone needs `git fetch --unshallow`\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        succeed(Command::new("tar").arg("-xf").arg(archive).current_dir(&folder));
        folder
    })
}

/// Builds the program with these features of timertree and no others, and returns its path.
pub fn frozen_program(library: Library, features: &str) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _lock = ONE_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    let source = match library {
        Library::Released => released_source(),
        Library::Current => Path::new(CHECKOUT),
    };
    let name = format!("frozen_{library:?}_{}", features.replace(',', "_")).to_lowercase();
    let features: Vec<_> = features.split_terminator(',').collect();
    let manifest = format!(
        "[workspace]
        [package]
        name = '{name}'
        edition = '2021'
        [[bin]]
        name = '{name}'
        path = '{CHECKOUT}/tests/promises/frozen/main.rs'
        [features]
        default = {expected:?}
        ipc = []
        flamegraph = []
        diff = []
        pprof = []
        parking_lot_0_12 = []
        off = []
        [dependencies]
        parking_lot = '0.12'
        postcard = {{ version = '1', default-features = false, features = ['use-std'] }}
        serde = {{ version = '1', default-features = false }}
        timertree = {{ path = {source:?}, default-features = false, features = {features:?} }}",
        expected =
            if features == ["default"] { &["ipc", "flamegraph", "diff"] } else { &*features },
    );
    let folder = target().join(&name);
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("Cargo.toml"), manifest).unwrap();
    fs::copy(source.join("Cargo.lock"), folder.join("Cargo.lock")).unwrap();
    succeed(&mut cargo(&folder, "build"));
    target().join("debug").join(name)
}
