//! A report's paragraphs, lists and tables, laid out as plain text or as Markdown.

use std::fmt::Write;

use crate::data::NodeId;

pub(super) enum Block {
    Paragraph(String),
    List {
        title: String,
        items: Vec<String>,
    },
    /// The first row is the header.
    Table {
        title: String,
        rows: Vec<TableRow>,
    },
}

/// A row of a table. Its label comes last, so that a long path does not shift the numbers.
pub(super) struct TableRow {
    pub cells: Vec<String>,
    pub label: RowLabel,
}

pub(super) enum RowLabel {
    Ours(String),
    /// Printable text of the user's, a remark of ours, and the path that they are about.
    Path(String, String, NodeId),
}

impl RowLabel {
    fn shown(&self, quote: fn(&str) -> String) -> String {
        match self {
            Self::Ours(text) => text.clone(),
            Self::Path(path, remark, _) => quote(path) + remark,
        }
    }
}

pub(super) fn text(blocks: &[Block]) -> String {
    let each = blocks.iter().map(|block| match block {
        Block::Paragraph(text) => format!("{text}\n"),
        Block::List { title, items } => format!("{title}\n  {}\n", items.join("\n  ")),
        Block::Table { title, rows } => {
            let width = |at: usize| rows.iter().map(|row| row.cells[at].chars().count()).max();
            let widths: Vec<usize> = (0..rows[0].cells.len()).filter_map(width).collect();
            let mut table = format!("{title}\n");
            for row in rows {
                for (cell, width) in row.cells.iter().zip(&widths) {
                    let _ = write!(table, "  {cell:>width$}");
                }
                let _ = writeln!(table, "  {}", row.label.shown(str::to_owned));
            }
            table
        }
    });
    each.collect::<Vec<_>>().join("\n")
}

pub(super) fn markdown(blocks: &[Block]) -> String {
    let each = blocks.iter().map(|block| match block {
        Block::Paragraph(text) => format!("{text}\n"),
        Block::List { title, items } => format!("**{title}**\n\n- {}\n", items.join("\n- ")),
        Block::Table { title, rows } => {
            let mut table = format!("**{title}**\n\n");
            for (at, row) in rows.iter().enumerate() {
                let _ =
                    writeln!(table, "| {} | {} |", row.label.shown(code), row.cells.join(" | "));
                if at == 0 {
                    let _ = writeln!(table, "|:--|{}", "--:|".repeat(row.cells.len()));
                }
            }
            table
        }
    });
    each.collect::<Vec<_>>().join("\n")
}

/// One line of text as Markdown code, in which no link, mention or markup is live.
///
/// Renderers disagree on how to escape a bar or a backtick in a code span, and some find HTML in a
/// table before they find the span. They all agree on character references.
pub(super) fn code(text: &str) -> String {
    if !text.contains(['`', '|', '\\', '<']) {
        return format!("`{text}`");
    }
    let mut code = String::from("<code>");
    for c in text.chars() {
        if c.is_ascii_punctuation() {
            let _ = write!(code, "&#{};", u32::from(c));
        } else {
            code.push(c);
        }
    }
    code + "</code>"
}
