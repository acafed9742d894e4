//! The ranking by function, with the figures of `show --flat`.

use std::io::{self, Write};

use super::nodes::{Shares, write_row};
use crate::analysis::figures::Figures;
use crate::collections::NameMap;

/// The call paths of one function.
#[derive(Clone, Copy)]
struct Paths {
    /// The page's index of one of them.
    first: usize,
    has_others: bool,
}

/// A function with one path has that path's figures, so they are not written again.
pub(super) fn write(
    figures: &Figures<'_>,
    indices: &[usize],
    shares: &mut Shares,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut functions, mut positions) = (Vec::<Paths>::new(), NameMap::default());
    for node in figures.profile().nodes() {
        let key = (node.is_parallel().into(), node.name());
        let position = *positions.entry(key).or_insert(functions.len());
        match functions.get_mut(position) {
            Some(paths) => paths.has_others = true,
            None => functions.push(Paths { first: indices[node.id() as usize], has_others: false }),
        }
    }
    write!(out, ",\n\"functions\":[")?;
    for (at, (name, row)) in figures.functions(vec![figures.profile().root()]).iter().enumerate() {
        let Paths { first, has_others } = functions[positions[&(row.is_parallel.into(), *name)]];
        write!(out, "{}[{first},{}", if at == 0 { "" } else { "," }, shares.index(row.share))?;
        if has_others || row.is_mostly_overhead {
            write!(out, ",{{\"parent\":0")?;
            write_row(row, row.is_parallel.then(|| "parallel".into()), out)?;
            write!(out, "}}")?;
        }
        write!(out, "]")?;
    }
    write!(out, "]")
}
