//! One row for each function, with parallel time kept apart from the main thread's.

use super::grid::NameCell;
use super::{Table, row};
use crate::analysis::figures::RowFigures;
use crate::collections::{NameMap, sort_by_key};
use crate::data::Node;
use crate::format::marks::tags;
use crate::format::options::Sort;
use crate::format::stacks::bracketed;

impl<'a> Table<'a> {
    /// The nodes that each row sums up, if a column needs them. The map gives a row's position in
    /// the list, by whether the row is parallel and by its name.
    fn nodes_by_function(&self) -> (NameMap<'a>, Vec<Vec<Node<'a>>>) {
        let (mut positions, mut nodes) = (NameMap::default(), Vec::new());
        if self.options.rates || self.options.shows_longest() {
            for (_, node) in self.options.tops(self.figures).iter().flat_map(Node::walk) {
                let key = (node.is_parallel().into(), node.name());
                let at = *positions.entry(key).or_insert(nodes.len());
                nodes.resize_with(nodes.len().max(at + 1), Vec::new);
                nodes[at].push(node);
            }
        }
        (positions, nodes)
    }

    pub(super) fn add_flat(&mut self) {
        let (options, functions) =
            (self.options, self.figures.functions(self.options.tops(self.figures)));
        let is_large =
            |row: &&(_, RowFigures<'_>)| row::reaches_min_percent(row.1.share.fraction(), options);
        let mut shown: Vec<_> = functions.iter().filter(is_large).collect();
        self.hidden += (functions.len() - shown.len()) as u64;
        // The top row reads as the bottleneck, so by default the cost of timing comes last.
        sort_by_key(&mut shown, &|(name, row)| {
            let is_last = row.is_mostly_overhead && options.sort.is_none();
            let rank = row::rank(row, options.sort.unwrap_or(Sort::SelfTime));
            (row.is_parallel, is_last, rank, self.names.get(name))
        });
        let (positions, nodes) = self.nodes_by_function();
        for (name, row) in shown {
            let mut tags = tags(row);
            if row.is_parallel {
                tags.insert(0, "parallel".into());
            }
            let (short, tags) = (self.names.get(name), bracketed(&tags));
            let style = row::style(row);
            let first = NameCell {
                name: &short,
                tags: &tags,
                note_lines: "  ",
                style,
                ..NameCell::default()
            };
            let nodes = positions.get(&(row.is_parallel.into(), *name)).map(|&at| &nodes[at][..]);
            self.grid.push(
                &first,
                &row::cells(self, row, nodes.unwrap_or_default(), Default::default()),
            );
            self.legend.notice(row, name);
            self.has_parallel_rows |= row.is_parallel;
        }
    }
}
