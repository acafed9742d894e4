//! What only a crate of the user's own can show.

use crate::cargo::{cargo, succeed};
use crate::user_crate::user_crate;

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
fn run(name: &str, rest_of_manifest: &str) -> String {
    let folder = user_crate(name, 2021, "tt", rest_of_manifest);
    std::fs::write(folder.join("src/main.rs"), MAIN).unwrap();
    succeed(&mut cargo(folder, "run --offline")).0
}

#[test]
fn the_dependency_may_be_renamed() {
    assert_eq!(run("renamed", ""), "[\"renamed::timed\", \"scoped\"] false\n");
}

#[test]
fn with_the_off_feature_timed_code_compiles_to_what_untimed_code_does() {
    // The two crates whose code is compared are built as for a release. The others need no rebuild.
    let release = "opt-level = 3\ndebug-assertions = false\noverflow-checks = false";
    let manifest = format!(
        "features = ['off']\n[profile.dev.package.off]\n{release}\n\
         [profile.dev.package.timertree]\n{release}"
    );
    assert_eq!(run("off", &manifest), "[] true\n");
}

#[test]
fn a_crate_may_reach_the_library_only_through_a_re_export() {
    const FACADE: &str = "pub use timertree as timers;\n\
        #[macro_export] macro_rules! timed { ($item:item) => {\n\
            #[$crate::timers::timed(crate = $crate::timers)] $item\n\
        } }";
    const USER: &str = r#"
        use facade::timers::{capture, timed};

        #[timed(crate = facade::timers)]
        mod jobs {
            pub fn plain() { super::made() }
            #[cfg_attr(test, timed(skip))]
            pub fn conditional() {}
            pub async fn later() {}
        }
        facade::timed!(fn made() {});

        fn main() {
            let (_, profile) = capture(|| (jobs::plain(), jobs::conditional(), jobs::later()));
            assert!(profile.find(&["plain", "made"]).and(profile.find(&["conditional"])).is_some());
        }"#;
    let facade = user_crate("facade", 2024, "timertree", "");
    std::fs::write(facade.join("src/lib.rs"), FACADE).unwrap();
    let user = facade.with_file_name("facade_user");
    std::fs::create_dir_all(user.join("src")).unwrap();
    let manifest = "[workspace]\n[package]\nname = 'facade_user'\nedition = '2024'\n\
        [dependencies]\nfacade.path = '../facade'";
    std::fs::write(user.join("Cargo.toml"), manifest).unwrap();
    std::fs::copy(facade.join("Cargo.lock"), user.join("Cargo.lock")).unwrap();
    std::fs::write(user.join("src/main.rs"), USER).unwrap();
    succeed(&mut cargo(user, "run --offline"));
}
