//! Files and standard streams, where `-` means the latter.

use std::io::{self, BufWriter, ErrorKind, IsTerminal, Write};
use std::path::Path;

use timertree_profile::format::atomic::write_file;

use crate::Outcome;

pub fn is_dash(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Writes a file atomically, or standard output.
pub fn save(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome<()> {
    if is_dash(path) { print(fill) } else { Ok(write_file(path, fill)?) }
}

/// Writes to standard output. A reader that leaves early, as `head` does, is no error.
pub fn print(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Outcome<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match fill(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write to standard output: {error}").into())
        }
        _ => Ok(()),
    }
}

/// Whether standard output is a terminal that takes escape sequences.
pub fn is_screen() -> bool {
    io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub fn wants_color() -> bool {
    is_screen() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// The columns to fill: `COLUMNS`, or else the terminal's. A pipe or a file has no limit.
pub fn width() -> Option<usize> {
    let columns = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    let terminal = || terminal_size::terminal_size_of(io::stdout()).map(|size| size.0.0.into());
    columns.filter(|&columns| columns > 0).or_else(terminal)
}

/// The columns and rows of the screen, if standard output is one.
pub fn screen_size() -> Option<(usize, usize)> {
    let size = terminal_size::terminal_size_of(io::stdout());
    is_screen().then(|| size.map_or((80, 24), |(width, height)| (width.0.into(), height.0.into())))
}
