//! The argument that says how to read a file, and the reading itself.

use std::io::{self, Write};
use std::path::Path;

use timertree::Profile;
use timertree_profile::data::metrics::Unit;
use timertree_profile::format::load::open;
use timertree_profile::text::printable;

use crate::import::{self, Imported, WeightUnit};
use crate::{Outcome, streams};

#[derive(clap::Args)]
pub struct Input {
    /// What a weight of 1 is in folded stacks: a time such as ns or 10ms, or a rate of samples
    /// such as 99Hz [default: none, so weights are shown as they are]
    #[arg(long, value_name = "UNIT")]
    unit: Option<WeightUnit>,
}

impl Input {
    /// Reads a file, a folder that holds one, or standard input. What the profile leaves out of the
    /// file is said on standard error.
    pub fn load(&self, path: &Path) -> Outcome<Profile> {
        let (input, size, name): (Box<dyn io::Read>, _, _) = match streams::is_dash(path) {
            true => (Box::new(io::stdin().lock()), 0, "standard input".into()),
            false => open(path).map(|(file, size, name)| (Box::new(file) as _, size, name))?,
        };
        let Imported { profile, mut notes } = import::read(input, size, &name, self.unit)?;
        if self.unit.is_some() && profile.metadata.unit() == Unit::Unknown {
            notes.push("--unit applies to folded stacks, not to JSON that was made of them".into());
        }
        for note in notes {
            let _ = writeln!(io::stderr(), "note: {}: {note}", printable(&name));
        }
        Ok(profile)
    }
}
