//! The flame layouts as the page's script reads them. The script only scales their widths to pixels.

use std::io::{self, Write};

use super::embed::{list, string};
use crate::analysis::figures::Figures;
use crate::format::names::ShortNames;
use crate::format::options::ViewOptions;
use crate::format::stacks::labelled_boxes;
use crate::format::units::share;

/// Each layout's title, whether it is nested, and whether it is per worker.
const LAYOUTS: [(&str, &str, bool, bool); 3] = [
    ("lanes", "Lanes", false, false),
    ("per-worker", "Lanes, per worker", false, true),
    ("nested", "Nested", true, false),
];

/// `indices` has each node's index in the page, by node id.
pub(super) fn write(
    figures: &Figures<'_>,
    names: &ShortNames<'_>,
    indices: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    // The layouts differ only in how they draw groups.
    let has_groups = figures.profile().nodes().any(|node| node.group().is_some());
    let layouts = if has_groups { &LAYOUTS[..] } else { &LAYOUTS[..1] };
    write!(out, ",\n\"layouts\":[")?;
    for (at, &(key, title, nested, per_worker)) in layouts.iter().enumerate() {
        let options = ViewOptions { nested, per_worker, ..ViewOptions::default() };
        let mut widths = vec![0; indices.len()];
        let (mut tops, mut notes, mut divided) = (Vec::new(), Vec::new(), Vec::new());
        for (each, note) in labelled_boxes(figures, &options, names) {
            let index = indices[each.node.id() as usize];
            widths[index] = each.width;
            tops.extend((each.depth == 0).then(|| index.to_string()));
            notes.extend((!note.is_empty()).then(|| format!("\"{index}\":{}", string(&note))));
            if each.divisor > 1 {
                let (total, ratio) = figures.of_box(&each);
                divided.push(format!("\"{index}\":[{total},{}]", string(&share(ratio))));
            }
        }
        let (comma, widths) = (if at == 0 { "" } else { ",\n" }, list(&widths));
        let [tops, notes, divided] = [tops, notes, divided].map(|items| items.join(","));
        write!(out, r#"{comma}{{"key":"{key}","title":"{title}","tops":[{tops}],"#)?;
        write!(out, r#""notes":{{{notes}}},"divided":{{{divided}}},"widths":{widths}}}"#)?;
    }
    write!(out, "]")
}
