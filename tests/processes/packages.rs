//! The packages as crates.io would hand them out, used outside the checkout.

use std::fs;
use std::path::Path;
use std::process::Command;

use timertree::Profile;

use crate::cargo::{CHECKOUT, cargo, succeed, target};
use crate::dependents::assert_dependent_works;
use crate::job::count;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LIBRARIES: [&str; 3] = ["timertree", "timertree-macros", "timertree-profile"];

/// Packages the workspace, and unpacks each package in `folder` under its name. Below `folder`,
/// cargo takes these packages in place of the registry's.
fn unpack_packages(folder: &Path) {
    succeed(&mut cargo(CHECKOUT, "package --workspace --locked --allow-dirty --no-verify"));
    for name in LIBRARIES.into_iter().chain(["timertree-cli"]) {
        let package = target().join(format!("package/{name}-{VERSION}.crate"));
        // With fresh times on the files, cargo does not trust what it built from earlier packages.
        succeed(Command::new("tar").args(["--touch", "-xf"]).arg(package).current_dir(folder));
        fs::rename(folder.join(format!("{name}-{VERSION}")), folder.join(name)).unwrap();
        for licence in ["LICENSE-APACHE", "LICENSE-MIT"] {
            let read = |folder: &Path| fs::read_to_string(folder.join(licence)).unwrap();
            assert_eq!(read(&folder.join(name)), read(CHECKOUT.as_ref()), "{name}");
        }
        let readme = fs::read_to_string(folder.join(name).join("README.md")).unwrap();
        assert_eq!(readme.lines().next(), Some(&*format!("# {name}")));
    }
    let patches = LIBRARIES.map(|name| format!("{name} = {{ path = '{name}' }}\n")).concat();
    fs::create_dir(folder.join(".cargo")).unwrap();
    fs::write(folder.join(".cargo/config.toml"), format!("[patch.crates-io]\n{patches}")).unwrap();
}

fn assert_doctests_pass(package: &Path, features: &str) {
    let (report, _) = succeed(&mut cargo(package, &format!("test --doc --features {features}")));
    assert!(report.lines().any(|line| line.ends_with("... ok")), "no doctest ran: {report}");
}

#[test]
#[ignore = "needs the registry, and builds the packages from nothing"]
fn the_packages_pass_their_doctests_serve_a_dependent_and_install_the_command() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    unpack_packages(folder.path());
    assert_doctests_pass(&path("timertree"), "pprof");
    assert_doctests_pass(&path("timertree-profile"), "diff,flamegraph,pprof");

    fs::create_dir(path("user")).unwrap();
    let dependencies = format!("[dependencies]\ntimertree = '{VERSION}'\n");
    assert_dependent_works(&path("user"), "from_package", &dependencies);

    succeed(&mut cargo(folder.path(), "install --debug --path timertree-cli --root installed"));
    let timertree = |arguments: &str| {
        let mut command = Command::new(path("installed/bin/timertree"));
        succeed(command.args(arguments.split(' ')).current_dir(path("user"))).0
    };
    assert_eq!(timertree("--version"), format!("timertree {VERSION}\n"));
    assert!(timertree("show timers.json").contains("step"));
    timertree("merge --sequential timers.json timers.json -o twice.json");
    assert_eq!(count(&Profile::load(path("user/twice.json")).unwrap(), "env/step"), 200);
    timertree("export timers.json -o timers.html");
    assert!(fs::read_to_string(path("user/timers.html")).unwrap().contains("<script"));
}
