//! The path under which the crate being compiled knows timertree.

use std::path::Path;
use std::sync::OnceLock;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

pub fn path() -> TokenStream {
    static NAME: OnceLock<Option<String>> = OnceLock::new();
    let name = NAME.get_or_init(renamed).as_deref().unwrap_or("timertree");
    let name = Ident::new(name, Span::call_site());
    quote!(::#name)
}

/// A macro runs inside the compiler, whose `--extern name=file` arguments tell of a renamed
/// dependency. That holds however it was renamed, and spares every user a parser for manifests.
fn renamed() -> Option<String> {
    let arguments = std::env::args_os().filter_map(|argument| argument.into_string().ok());
    let arguments = arguments.flat_map(|argument| match argument.strip_prefix('@') {
        Some(file) => {
            std::fs::read_to_string(file).unwrap_or_default().lines().map(Into::into).collect()
        }
        None => vec![argument],
    });
    let names: Vec<String> = arguments.filter_map(|argument| name_in(&argument)).collect();
    names.iter().all(|name| name != "timertree").then(|| names.into_iter().next())?
}

fn name_in(argument: &str) -> Option<String> {
    let (name, file) = argument.strip_prefix("--extern=").unwrap_or(argument).split_once('=')?;
    let name = name.rsplit(':').next()?;
    let (library, extension) = Path::new(file).file_name()?.to_str()?.rsplit_once('.')?;
    let is_ours = library.split('-').next() == Some("libtimertree")
        && matches!(extension, "rlib" | "rmeta")
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_ours.then(|| name.into())
}
