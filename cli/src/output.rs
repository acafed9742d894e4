//! The arguments that say where a result goes, and in which format.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use timertree_profile::format::Format;
use timertree_profile::format::options::ViewOptions;

use timertree::Profile;

use crate::{Outcome, streams};

#[derive(clap::Args)]
pub struct Output {
    /// The file to write, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// The format [default: by the extension of OUT, or json for -]
    #[arg(long, value_parser = format_parser())]
    format: Option<Format>,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    PossibleValuesParser::new(Format::ALL.iter().map(|info| info.name)).try_map(|name| {
        Format::ALL.iter().find(|info| info.name == name).map(|info| info.format).ok_or("unknown")
    })
}

impl Output {
    /// Call this before reading anything, so that a wrong name fails at once.
    pub fn format(&self) -> Outcome<Format> {
        let is_dash = streams::is_dash(&self.output);
        match self.format {
            Some(format) if format.is_binary() && is_dash && std::io::stdout().is_terminal() => {
                Err("this format is binary; name a file or redirect standard output".into())
            }
            Some(format) => Ok(format),
            None if is_dash => Ok(Format::Json),
            None => Format::of_path(&self.output)
                .map_err(|error| format!("{error}, or --format").into()),
        }
    }

    pub fn write(&self, profile: &Profile, options: &ViewOptions) -> Outcome<()> {
        let format = self.format()?;
        streams::save(&self.output, |out| format.write(profile, options, out))
    }
}
