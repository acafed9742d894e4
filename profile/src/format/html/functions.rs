//! The ranking by function, with the figures of `show --flat`.

use std::io::{self, Write};

use super::nodes::{Shares, write_row};
use crate::analysis::figures::Figures;
use crate::collections::NameMap;

/// A function with one path has that path's figures, so they are not written again.
pub(super) fn write(
    figures: &Figures<'_>,
    indices: &[usize],
    shares: &mut Shares,
    out: &mut dyn Write,
) -> io::Result<()> {
    // For each function, twice the index of one of its paths, plus 1 if it has others.
    let mut paths = NameMap::default();
    for node in figures.profile().nodes() {
        let known = paths.entry((node.is_parallel().into(), node.name()));
        known.and_modify(|path| *path |= 1).or_insert(2 * indices[node.id() as usize]);
    }
    write!(out, ",\n\"functions\":[")?;
    for (at, (name, row)) in figures.functions(vec![figures.profile().root()]).iter().enumerate() {
        let path = paths[&(row.is_parallel.into(), *name)];
        write!(out, "{}[{},{}", if at == 0 { "" } else { "," }, path / 2, shares.index(row.share))?;
        if path % 2 == 1 || row.is_mostly_overhead {
            write!(out, ",{{\"parent\":0")?;
            write_row(row, row.is_parallel.then(|| "parallel".into()), out)?;
            write!(out, "}}")?;
        }
        write!(out, "]")?;
    }
    write!(out, "]")
}
