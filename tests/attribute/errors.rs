//! Each file in `ui/` fails to compile, with exactly the errors in the `.stderr` file beside it.

use std::fs;
use std::path::Path;

use crate::cargo::{CHECKOUT, cargo};
use crate::user_crate::user_crate;

/// With this variable set, the test rewrites the `.stderr` files.
const UPDATE: &str = "UPDATE_STDERR";

/// The compiler's errors for `source`, without its closing summary.
fn errors_of(source: &Path) -> String {
    let name = source.file_stem().unwrap().to_str().unwrap();
    let program = format!("[[bin]]\nname = '{name}'\npath = '{}'", source.display());
    let folder = user_crate("ui", 2024, "timertree", &program);
    let mut cargo = cargo(folder, "rustc --offline --quiet --color=never -- --allow=dead_code");
    let output = cargo.output().unwrap();
    assert!(!output.status.success(), "{} compiles", source.display());
    let stderr = String::from_utf8(output.stderr).unwrap();
    let summaries = ["Some errors have", "For more information", "error: could not compile"];
    let lines = stderr.lines().take_while(|line| !summaries.iter().any(|s| line.starts_with(s)));
    let text = lines.collect::<Vec<_>>().join("\n").replace('\\', "/");
    text.replace(&format!("{CHECKOUT}/").replace('\\', "/"), "")
}

#[test]
fn mistakes_get_one_clear_error_at_the_users_line() {
    let files = fs::read_dir(Path::new(CHECKOUT).join("tests/attribute/ui")).unwrap();
    let files = files.map(|entry| entry.unwrap().path());
    let sources: Vec<_> = files.filter(|path| path.extension() == Some("rs".as_ref())).collect();
    assert!(!sources.is_empty());
    for source in sources {
        let (errors, expected_file) = (errors_of(&source), source.with_extension("stderr"));
        if std::env::var_os(UPDATE).is_some() {
            fs::write(&expected_file, &errors).unwrap();
        }
        let expected = fs::read_to_string(&expected_file).unwrap_or_default();
        assert!(
            errors.lines().eq(expected.lines()),
            "the errors differ from {}; if these are right, run with {UPDATE}=1:\n{errors}",
            expected_file.display()
        );
    }
}
