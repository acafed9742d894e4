//! Pairs one thread's begin and end events into calls.

use timertree_profile::data::MAX_LEVELS;

use super::super::Parsed;
use super::collect::{Call, Edge, Names};
use super::tree::too_deep;

/// Adds a call for each begin event among `edges`. Returns how many end events had no begin.
pub fn add_calls(mut edges: Vec<Edge>, calls: &mut Vec<Call>) -> Parsed<u64> {
    calls.reserve_exact(edges.iter().filter(|edge| !edge.is_end()).count());
    let mut pairing = Pairing { open: Vec::new(), calls, lone_ends: 0 };
    if edges.is_sorted_by_key(|edge| edge.time) {
        edges.iter().try_for_each(|&edge| pairing.add(edge))?;
    } else {
        edges.sort_unstable_by_key(|edge| (edge.time, edge.position()));
        for at_once in edges.chunk_by(|a, b| a.time == b.time) {
            pairing.add_in_doubtful_order(at_once)?;
        }
    }
    while let Some(begin) = pairing.open.pop() {
        pairing.push_call(begin, Call::OPEN);
    }
    Ok(pairing.lone_ends)
}

struct Pairing<'a> {
    /// The begin events without an end so far, the innermost last.
    open: Vec<Edge>,
    calls: &'a mut Vec<Call>,
    lone_ends: u64,
}

impl Pairing<'_> {
    fn add(&mut self, edge: Edge) -> Parsed<()> {
        if edge.is_end() {
            // Viewers pay no heed to the name of an end, so some tools give it another.
            let begin = self.begin_of(edge).or(self.open.len().checked_sub(1));
            self.end(begin, edge);
        } else if self.open.len() == MAX_LEVELS {
            return Err(too_deep());
        } else {
            self.open.push(edge);
        }
        Ok(())
    }

    /// Adds events of one time from a file that is out of order. Calls that are open end before new
    /// ones begin. But an end that the file has right after a begin makes a call of no time.
    fn add_in_doubtful_order(&mut self, edges: &[Edge]) -> Parsed<()> {
        let (mut begins, mut ends, mut rest) = (Vec::new(), Vec::new(), edges);
        while let [edge, after @ ..] = rest {
            rest = after;
            match after.first().filter(|&&next| is_empty_call(*edge, next)) {
                Some(_) if !self.is_ended_by(after[0]) => {
                    self.push_call(*edge, edge.time);
                    rest = &after[1..];
                }
                _ if !edge.is_end() => begins.push(*edge),
                _ => match self.begin_of(*edge) {
                    None => ends.push(*edge),
                    begin => self.end(begin, *edge),
                },
            }
        }
        begins.into_iter().chain(ends).try_for_each(|edge| self.add(edge))
    }

    /// Whether `end` names a call that is open.
    fn is_ended_by(&self, end: Edge) -> bool {
        end.name != Names::NONE && self.begin_of(end).is_some()
    }

    /// The position in `open` of the innermost call that `end` fits.
    fn begin_of(&self, end: Edge) -> Option<usize> {
        self.open.iter().rposition(|begin| end.name == Names::NONE || begin.name == end.name)
    }

    fn end(&mut self, begin: Option<usize>, end: Edge) {
        match begin.map(|at| self.open.remove(at)) {
            Some(begin) => self.push_call(begin, end.time),
            None => self.lone_ends += 1,
        }
    }

    fn push_call(&mut self, begin: Edge, end: i64) {
        let (start, name, position) = (begin.time, begin.name, begin.position());
        self.calls.push(Call { start, end, name, position });
    }
}

fn is_empty_call(begin: Edge, end: Edge) -> bool {
    let fits = end.name == Names::NONE || end.name == begin.name;
    !begin.is_end() && end.is_end() && fits && end.position() == begin.position() + 1
}
