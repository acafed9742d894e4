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

/// The path of the library's hidden module.
pub fn private() -> TokenStream {
    let library = path();
    quote!(#library::__private)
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
        && syn::parse_str::<syn::Ident>(name).is_ok();
    is_ours.then(|| name.into())
}
