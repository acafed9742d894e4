//! Rows and columns fitted to a width. It knows nothing of timers.

use std::io::{self, Write};

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

/// Columns are dropped until the names have this much room.
const MIN_NAME_WIDTH: usize = 20;
/// With no limit to the width, a longer name shifts the cells of its own row only.
const MAX_ALIGNED_WIDTH: usize = 72;
/// A column of lower priority gives way to names that are merely cramped.
const ESSENTIAL: u8 = 3;

/// A terminal's code for a colour or weight; empty for none.
pub(crate) type Style = &'static str;
pub(crate) const BOLD: Style = "1";
pub(crate) const DIM: Style = "2";

pub(super) struct Column {
    title: &'static str,
    is_left_aligned: bool,
    /// Where room is short, the column with the lowest priority goes first.
    priority: u8,
}

impl Column {
    pub fn left(title: &'static str, priority: u8) -> Self {
        Self { title, is_left_aligned: true, priority }
    }

    pub fn right(title: &'static str, priority: u8) -> Self {
        Self { title, is_left_aligned: false, priority }
    }
}

/// The first cell of a row.
#[derive(Default)]
pub(super) struct NameCell<'a> {
    /// The lines of the tree, two characters for each level, and the depth that they stand for.
    pub lines: &'a str,
    pub depth: usize,
    pub name: &'a str,
    pub tags: &'a str,
    /// Text for below the row, and the lines of the tree that pass it.
    pub note: &'a str,
    pub note_lines: &'a str,
    pub style: Style,
}

/// All text lies in one string, so that a million rows need few allocations.
pub(super) struct Grid {
    title: &'static str,
    columns: Vec<Column>,
    text: String,
    /// Where each text ends: for each row, five of its label and then its cells.
    ends: Vec<usize>,
    rows: Vec<(usize, Style)>,
    name_width: usize,
    gap: usize,
    /// 0 for a column that is empty.
    widths: Vec<usize>,
}

impl Grid {
    pub fn new(title: &'static str, columns: Vec<Column>) -> Self {
        let (text, ends, rows) = Default::default();
        let (name_width, widths) = (title.len(), vec![0; columns.len()]);
        Self { title, columns, text, ends, rows, name_width, gap: 2, widths }
    }

    /// There must be a cell for each column.
    pub fn push(&mut self, label: &NameCell<'_>, cells: &[String]) {
        let parts = [label.lines, label.name, label.tags, label.note, label.note_lines];
        self.name_width = self.name_width.max(parts[..3].iter().map(|part| width(part)).sum());
        for ((cell, widest), column) in cells.iter().zip(&mut self.widths).zip(&self.columns) {
            if !cell.is_empty() {
                *widest = width(cell).max(column.title.len()).max(*widest);
            }
        }
        for text in parts.into_iter().chain(cells.iter().map(String::as_str)) {
            self.text.push_str(text);
            self.ends.push(self.text.len());
        }
        self.rows.push((label.depth, label.style));
    }

    pub fn write(mut self, output: &mut TextOutput<'_>) -> io::Result<()> {
        let room = self.fit(output.width);
        let titles = self.columns.iter().map(|column| column.title);
        output.line(BOLD, &self.row(self.title.into(), room, titles))?;
        let mut start = 0;
        let mut texts =
            self.ends.iter().map(|&end| &self.text[std::mem::replace(&mut start, end)..end]);
        for &(depth, style) in &self.rows {
            let [lines, name, tags, note, note_lines] =
                [(); 5].map(|()| texts.next().unwrap_or(""));
            let limit = output.width.map(|_| room);
            let mut label = indent(lines, depth, limit);
            let left = limit.map_or(usize::MAX, |room| room.saturating_sub(width(&label)));
            // Tags go below rather than crowd out the name.
            let (beside, below) = match left.checked_sub(width(tags)) {
                Some(left) if left >= width(name).min(16) => (tags, ""),
                _ => ("", tags),
            };
            label.push_str(&shorten(name, left - width(beside)));
            label.push_str(beside);
            output.line(style, &self.row(label, room, texts.by_ref().take(self.columns.len())))?;
            for text in [below.trim_start(), note].into_iter().filter(|text| !text.is_empty()) {
                let lines = indent(note_lines, depth + 1, limit);
                output.paragraph(DIM, (&lines, &lines), text)?;
            }
        }
        Ok(())
    }

    /// Closes the gaps and drops columns until the names have room, and returns that room.
    fn fit(&mut self, limit: Option<usize>) -> usize {
        let Some(limit) = limit else { return self.name_width.min(MAX_ALIGNED_WIDTH) };
        loop {
            let shown = (0..self.columns.len()).filter(|&at| self.widths[at] > 0);
            let room =
                limit.saturating_sub(shown.clone().map(|at| self.widths[at] + self.gap).sum());
            let Some(least) = shown.min_by_key(|&at| self.columns[at].priority) else {
                return room;
            };
            let is_extra = self.columns[least].priority < ESSENTIAL;
            if room >= self.name_width || is_extra && room >= limit * 2 / 5 {
                return room.min(self.name_width);
            } else if !is_extra && self.gap > 1 {
                self.gap = 1;
            } else if is_extra || room < MIN_NAME_WIDTH.min(limit / 2) {
                self.widths[least] = 0;
            } else {
                return room;
            }
        }
    }

    fn row<'a>(
        &self,
        mut line: String,
        room: usize,
        cells: impl Iterator<Item = &'a str>,
    ) -> String {
        let pad = |line: &mut String, spaces| (0..spaces).for_each(|_| line.push(' '));
        let mut owed = room.saturating_sub(width(&line));
        line.reserve(160);
        for ((cell, &widest), column) in cells.zip(&self.widths).zip(&self.columns) {
            if widest > 0 {
                let spare = widest.saturating_sub(width(cell));
                let (before, after) = if column.is_left_aligned { (0, spare) } else { (spare, 0) };
                pad(&mut line, owed + self.gap + before);
                line.push_str(cell);
                owed = after;
            }
        }
        line
    }
}

/// Where lines go, how long they may be, and whether they may have colours.
pub(crate) struct TextOutput<'a> {
    pub out: &'a mut dyn Write,
    pub width: Option<usize>,
    pub color: bool,
}

impl TextOutput<'_> {
    pub fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        match text.trim_end() {
            text if self.color && !style.is_empty() => {
                writeln!(self.out, "\x1b[{style}m{text}\x1b[0m")
            }
            text => writeln!(self.out, "{text}"),
        }
    }

    /// Wraps `text`, behind one margin on the first line and another on the rest.
    pub fn paragraph(
        &mut self,
        style: Style,
        (first, rest): (&str, &str),
        text: &str,
    ) -> io::Result<()> {
        let room = self.width.map_or(usize::MAX, |limit| limit.saturating_sub(width(rest)));
        for (at, line) in wrapped(text, room).iter().enumerate() {
            self.line(style, &format!("{}{line}", if at == 0 { first } else { rest }))?;
        }
        Ok(())
    }
}

/// `text` as one line or more, each at most `room` wide.
pub(crate) fn wrapped(text: &str, room: usize) -> Vec<String> {
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in text.split(' ').map(|word| shorten(word, room)) {
        if used > 0 && used + width(&word) > room {
            lines.push(std::mem::take(&mut line));
            used = 0;
        }
        line.extend([if used > 0 { " " } else { "" }, &word]);
        used += width(&word) + 1;
    }
    lines.push(line);
    lines
}

pub(crate) fn width(text: &str) -> usize {
    // Most text is ASCII, units, lines and bars, which need no look-up.
    let one_column = |c| matches!(c, ' '..='~' | 'µ' | '─'..='▓').then_some(1);
    text.chars().map(one_column).sum::<Option<usize>>().unwrap_or_else(|| text.width())
}

/// The tree's lines. If they are not all there or take too much room, the depth is a number.
fn indent(lines: &str, depth: usize, room: Option<usize>) -> String {
    let most = room.map_or(usize::MAX, |room| room.saturating_sub(10).max(room / 2));
    let len = lines.chars().count();
    if len == 2 * depth && len <= most {
        return lines.into();
    }
    let number = format!("{depth}…");
    let kept = most.min(len).saturating_sub(width(&number)) / 2 * 2;
    number.chars().chain(lines.chars().skip(len - kept)).collect()
}

/// `text` with its middle left out, so that it is at most `room` wide.
pub(crate) fn shorten(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.into();
    }
    let fitting = |chars: &mut dyn Iterator<Item = char>, mut left: usize| -> usize {
        let fits =
            |c: &char| left.checked_sub(c.width().unwrap_or(0)).map(|rest| left = rest).is_some();
        chars.take_while(fits).map(char::len_utf8).sum()
    };
    let Some(room) = room.checked_sub(1) else { return String::new() };
    // In `Type.method`, the method says the most.
    let method = text.rfind(['.', ':']).map_or(0, |at| width(&text[at + 1..]));
    let head_room = (room / 3).min(room.saturating_sub(method));
    let head = fitting(&mut text.chars(), head_room);
    let tail = fitting(&mut text[head..].chars().rev(), room - head_room);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}
