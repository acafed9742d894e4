//! A cargo workspace in the scratch folder, with a plain and a timed program for each real crate.
//!
//! A file is written only if it changes, so a later run rebuilds only what depends on timertree.

use std::fs;
use std::path::{Path, PathBuf};

use super::annotate::time_every_function;
use super::crates::{CRATES, Package, RealCrate};
use crate::settings::scratch;
use crate::tools::{cargo, checkout, here};

/// What was built for one crate.
pub struct Programs {
    pub plain: PathBuf,
    pub timed: PathBuf,
    pub input: PathBuf,
    /// The functions in `src/` that got the attribute, including any that `cfg` leaves out.
    pub functions: usize,
}

/// Downloads and annotates all crates, and builds the `chosen` ones. The workspace always holds
/// them all, so that the features of shared dependencies stay the same from run to run.
pub fn build(chosen: &[&str]) -> Vec<(&'static RealCrate, Programs)> {
    let manifest = "[workspace]\nmembers = ['programs/*']\nexclude = ['sources']\nresolver = '3'\n";
    write(&scratch().join("Cargo.toml"), manifest);
    // Cargo caps the lints of a published crate, but not those of a copy.
    write(&scratch().join(".cargo/config.toml"), "build.rustflags = ['--cap-lints=allow']\n");
    let lock_file = scratch().join("Cargo.lock");
    if !lock_file.exists() {
        write(&lock_file, read(&checkout().join("Cargo.lock")));
    }
    let mut programs: Vec<_> = CRATES.iter().map(|real| (real, prepare(real))).collect();
    programs.retain(|(real, _)| chosen.contains(&real.name()));

    eprintln!("building in {}", scratch().display());
    let bins = chosen
        .iter()
        .flat_map(|name| ["plain", "timed"].map(|kind| format!("--bin={name}-{kind}")));
    let bins: Vec<String> = bins.collect();
    let mut arguments = vec!["build", "--release", "--workspace", "--target-dir=target"];
    arguments.extend(bins.iter().map(String::as_str));
    cargo(&scratch(), &arguments);
    programs
}

fn prepare(real: &RealCrate) -> Programs {
    let Package(name, version) = real.package;
    let input = scratch().join("inputs").join(name);
    let files = real.input.iter().map(|(package, file)| read(&download(*package).join(file)));
    write(&input, files.collect::<Vec<_>>().concat());

    let copy = scratch().join(format!("sources/{name}-{version}"));
    let functions = copy_timed(&download(real.package), &copy, Path::new(""));
    Programs {
        plain: write_program(real, "plain", &format!("version = '={version}'")),
        timed: write_program(real, "timed", &format!("path = {copy:?}")),
        input,
        functions,
    }
}

/// The folder in cargo's cache that holds the package. `cargo info` fetches no dependencies.
pub fn download(Package(name, version): Package) -> PathBuf {
    let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from);
    let cargo_home = cargo_home.or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    let registries = cargo_home.expect("a home folder").join("registry/src");
    let find = || {
        let folders = fs::read_dir(&registries).ok()?.flatten().map(|entry| entry.path());
        folders.map(|folder| folder.join(format!("{name}-{version}"))).find(|path| path.exists())
    };
    let folder = find().or_else(|| {
        cargo(checkout(), &["info", "--registry", "crates-io", &format!("{name}@{version}")]);
        find()
    });
    folder.unwrap_or_else(|| panic!("{name} {version} is not in {}", registries.display()))
}

fn timertree_dependency() -> String {
    format!("\n[dependencies.timertree]\npath = {:?}\ndefault-features = false\n", checkout())
}

/// Copies the file or folder `part` of a package. Returns the number of functions now timed.
pub fn copy_timed(package: &Path, copy: &Path, part: &Path) -> usize {
    let source = package.join(part);
    if source.is_dir() {
        let entries = fs::read_dir(source).expect("the package can be read");
        let names = entries.map(|entry| entry.expect("the package can be read").file_name());
        return names.map(|name| copy_timed(package, copy, &part.join(name))).sum();
    }
    let (mut bytes, mut functions) = (read(&source), 0);
    if part == Path::new("Cargo.toml") {
        bytes.extend(timertree_dependency().bytes());
    } else if part.starts_with("src") && part.extension().is_some_and(|ending| ending == "rs") {
        let (timed, count) = time_every_function(str::from_utf8(&bytes).expect("Rust is UTF-8"));
        (bytes, functions) = (timed.into(), count);
    }
    write(&copy.join(part), bytes);
    functions
}

/// Writes the package of the `plain` or the `timed` program. Returns where its build will be.
fn write_program(real: &RealCrate, kind: &str, source: &str) -> PathBuf {
    let (name, features) = (real.name(), real.features);
    let program = format!("{name}-{kind}");
    let mut manifest = format!(
        "[package]\nname = '{program}'\nedition = '2024'\n\
         [features]\ndefault = ['{kind}']\nplain = []\ntimed = []\n\
         [dependencies]\nlibc = '0.2'\n\
         {name} = {{ {source}, default-features = false, features = {features:?} }}\n"
    );
    if kind == "timed" {
        manifest += &timertree_dependency();
    }
    let folder = scratch().join("programs").join(&program);
    write(&folder.join("Cargo.toml"), manifest);
    write(&folder.join("src/main.rs"), read(&here().join("drivers/main.rs")));
    write(&folder.join("src/usage.rs"), read(&here().join("src/usage.rs")));
    write(&folder.join("src/workload.rs"), read(&here().join(format!("drivers/{name}.rs"))));
    scratch().join("target/release").join(program)
}

pub fn read(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap_or_else(|error| panic!("cannot read {}: {error}", path.display()))
}

pub fn write(path: &Path, contents: impl AsRef<[u8]>) {
    if fs::read(path).is_ok_and(|old| old == contents.as_ref()) {
        return;
    }
    let folder = path.parent().expect("the file is in the scratch folder");
    let written = fs::create_dir_all(folder).and_then(|()| fs::write(path, contents));
    written.unwrap_or_else(|error| panic!("cannot write {}: {error}", path.display()));
}
