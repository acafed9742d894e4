//! The flame layouts as the page's script reads them. The script only scales their widths to pixels.

use std::io::{self, Write};

use super::embed::{list, string};
use crate::analysis::figures::Figures;
use crate::analysis::flame::{FlameBox, worker_count};
use crate::data::metrics::Resource;
use crate::format::names::ShortNames;
use crate::format::options::ViewOptions;
use crate::format::stacks::labelled_boxes;
use crate::format::units::share;

/// `indices` has each node's index in the page, by node id.
pub(super) fn write(
    figures: &Figures<'_>,
    names: &ShortNames<'_>,
    indices: &[usize],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (profile, plain) = (figures.profile(), ViewOptions::default);
    let layout = |key: &str, title: &str, options: ViewOptions| {
        let (mut boxes, mut divided) = (Vec::new(), Vec::new());
        for (each, note) in labelled_boxes(figures, &options, names) {
            if each.divisor > 1 {
                let (index, (total, ratio)) =
                    (indices[each.node.id() as usize], figures.of_box(&each));
                divided.push(format!("\"{index}\":[{total},{}]", string(&share(ratio))));
            }
            boxes.push((each, note));
        }
        let metric = options.weight.map_or("", |resource| resource.metric().info().key);
        let (members, divided) = (members(key, title, &boxes, indices), divided.join(","));
        format!(r#"{{{members},"metric":"{metric}","divided":{{{divided}}}}}"#)
    };
    let mut layouts = vec![layout("lanes", "Lanes", plain())];
    // These layouts differ only in how they draw groups.
    let mut groups = profile.nodes().filter(|node| node.group().is_some()).peekable();
    if groups.peek().is_some() {
        layouts.push(match groups.any(|group| worker_count(group).is_some()) {
            true => layout(
                "per-worker",
                "Lanes, per worker",
                ViewOptions { per_worker: true, ..plain() },
            ),
            false => {
                let title = "Per worker: the file does not count its workers";
                format!(r#"{{{},"disabled":true}}"#, members("per-worker", title, &[], &[]))
            }
        });
        layouts.push(layout("nested", "Nested", ViewOptions { nested: true, ..plain() }));
    }
    for resource in Resource::ALL.into_iter().filter(|resource| resource.is_in(profile)) {
        let options = ViewOptions { weight: Some(resource), ..plain() };
        layouts.push(layout(resource.name(), &format!("By {}", resource.noun()), options));
    }
    write!(out, ",\n\"layouts\":[{}]", layouts.join(",\n"))
}

/// The members that every layout has. Each box comes with what follows its name.
pub(crate) fn members(
    key: &str,
    title: &str,
    boxes: &[(FlameBox<'_>, String)],
    indices: &[usize],
) -> String {
    let (mut widths, mut tops, mut notes) = (vec![0; indices.len()], Vec::new(), Vec::new());
    for (each, note) in boxes {
        let index = indices[each.node.id() as usize];
        widths[index] = each.width;
        tops.extend((each.depth == 0).then_some(index));
        notes.extend((!note.is_empty()).then(|| format!("\"{index}\":{}", string(note))));
    }
    let (tops, notes, widths) = (list(&tops), notes.join(","), list(&widths));
    format!(
        r#""key":"{key}","title":"{title}","tops":{tops},"notes":{{{notes}}},"widths":{widths}"#
    )
}
