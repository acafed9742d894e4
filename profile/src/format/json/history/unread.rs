//! Without the feature `why`, the history is carried from file to file as text.

use std::io::{self, Write};

use crate::collections::sort_by;
use crate::data::history::History;
use crate::data::{Node, NodeId, Profile};
use crate::format::json::cursor::{Cursor, Parsed};

#[derive(Default)]
pub struct HistoryReader(History);

impl HistoryReader {
    pub fn read(&mut self, json: &mut Cursor<'_>, id: NodeId, key: &'static str) -> Parsed {
        json.skip().map(|text| self.0.unread.push((id, key, text.into())))
    }

    pub fn finish(mut self) -> Parsed<History> {
        sort_by(&mut self.0.unread, &|a, b| a.0.cmp(&b.0));
        Ok(self.0)
    }
}

pub fn write_members(profile: &Profile, node: Node<'_>, out: &mut dyn Write) -> io::Result<()> {
    let unread = &profile.history.unread;
    let first = unread.partition_point(|member| member.0 < node.id());
    for (_, key, text) in unread[first..].iter().take_while(|member| member.0 == node.id()) {
        write!(out, ", \"{key}\": {text}")?;
    }
    Ok(())
}
