//! Makes groups of a trace's processes and threads.
//!
//! Those whose names differ only in numbers are the workers of one group, so no id is part of a path
//! and two runs compare. A level with nothing to tell apart is left out: the calls of a trace with
//! one thread lie right below the root.

use std::collections::BTreeMap;

use timertree_profile::Profile;
use timertree_profile::data::ROOT;
use timertree_profile::data::path_table::Target;
use timertree_profile::data::shares::{State, Worker, WorkerId, worker_name};
use timertree_profile::data::stats::GroupKind;

use super::super::Parsed;
use super::collect::{Process, Thread, Trace};
use super::tree::{Tree, sort_calls};
use super::{Flaws, Time};

/// What a process or thread is called as a worker, and the name of its group.
struct Member {
    worker: String,
    group: String,
}

pub fn profile_of(trace: Trace) -> Parsed<(Profile, Flaws)> {
    let Trace { threads, processes, names, span, mut flaws, .. } = trace;
    let mut by_process: BTreeMap<String, Vec<Thread>> = BTreeMap::new();
    for mut thread in threads {
        sort_calls(&mut thread, &mut flaws)?;
        if !thread.calls.is_empty() {
            by_process.entry(thread.process.clone()).or_default().push(thread);
        }
    }
    let members: Vec<Member> =
        by_process.keys().map(|id| process_member(id, processes.get(id))).collect();
    // The processes of one group must agree on this, or the same calls would get two paths.
    let mut has_threads: BTreeMap<&str, bool> = BTreeMap::new();
    for (member, threads) in members.iter().zip(by_process.values()) {
        *has_threads.entry(&member.group).or_default() |= threads.len() > 1;
    }

    let (start, end) = span.unwrap_or_default();
    let mut groups = Groups { tree: Tree::new(names, end, flaws), workers: 0 };
    groups.tree.totals.at(ROOT).total = end.abs_diff(start);
    for (member, mut threads) in members.iter().zip(by_process.into_values()) {
        threads.sort_by(|a, b| a.id.cmp(&b.id));
        groups.add_process(
            (members.len() > 1).then_some(member),
            threads,
            has_threads[&*member.group],
        )?;
    }
    let Tree { paths, mut totals, flaws, .. } = groups.tree;
    Ok((totals.drain(&paths, ROOT, &[]), flaws))
}

struct Groups {
    tree: Tree,
    workers: WorkerId,
}

impl Groups {
    /// The only process of a trace is no `member` of a group.
    fn add_process(
        &mut self,
        member: Option<&Member>,
        threads: Vec<Thread>,
        has_thread_groups: bool,
    ) -> Parsed<()> {
        let process =
            member.map(|m| self.add_worker(Target::ROOT, GroupKind::Process, m, &threads));
        let top = process.map_or(Target::ROOT, |(group, _)| group);
        for thread in threads {
            let mut lane = process;
            if has_thread_groups {
                let mut own = named(thread.name.as_deref(), &thread.id, "thread", "threads");
                if let Some(process) = member {
                    own.worker = format!("{}/{}", process.worker, own.worker);
                }
                let alone = std::slice::from_ref(&thread);
                lane = Some(self.add_worker(top, GroupKind::Thread, &own, alone));
            }
            let worker = lane.map(|(_, worker)| worker);
            self.tree.add(&thread.calls, lane.map_or(top, |(group, _)| group), worker)?;
            self.tree.totals.keep_bounded(&self.tree.paths);
        }
        Ok(())
    }

    /// Adds a worker whose time runs from the first call of `threads` to their last.
    fn add_worker(
        &mut self,
        parent: Target,
        kind: GroupKind,
        member: &Member,
        threads: &[Thread],
    ) -> (Target, WorkerId) {
        let calls = threads.iter().flat_map(|thread| &thread.calls);
        let (start, end) = calls.fold((Time::MAX, Time::MIN), |(start, end), call| {
            (start.min(call.start), end.max(call.end.min(self.tree.end)))
        });
        self.workers += 1;
        let worker =
            Worker { name: (*member.worker).into(), state: State::Ended, continued: false };
        let group = self.tree.paths.child(parent, &member.group, Some(kind));
        self.tree.totals.register_worker(self.workers, &worker);
        self.tree.totals.add_to_group(group, end.abs_diff(start), self.workers);
        (group, self.workers)
    }
}

fn process_member(id: &str, process: Option<&Process>) -> Member {
    let name = process.and_then(|process| match (&process.name, &process.labels) {
        (Some(name), Some(labels)) => Some(format!("{name} ({labels})")),
        (name, labels) => name.clone().or(labels.clone()),
    });
    named(name.as_deref(), id, "process", "processes")
}

/// An id that is no number serves as a name. `one` and `many` stand in where there is no name.
fn named(name: Option<&str>, id: &str, one: &str, many: &str) -> Member {
    let name = name.or(id.contains(char::is_alphabetic).then_some(id)).unwrap_or("");
    let group = without_numbers(name);
    let worker = match name {
        "" => worker_name(one, id),
        _ if group == name && name != id => worker_name(name, id),
        _ => name.into(),
    };
    Member { worker, group: if group.is_empty() { many.into() } else { group } }
}

/// `Thread-3 (load)` is `Thread (load)`, and `pool-0_1` is `pool`. The `3` of `(python3)` stays.
fn without_numbers(name: &str) -> String {
    const SEPARATORS: [char; 7] = ['-', '_', ' ', '#', ':', '.', '/'];
    let (mut kept, mut rest) = (String::new(), name);
    while let Some(at) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[at..].trim_start_matches(|c: char| c.is_ascii_digit());
        let before = rest[..at].trim_end_matches(SEPARATORS);
        let stands_apart = before.len() < at && !after.starts_with(char::is_alphabetic);
        let is_number = stands_apart || after.is_empty();
        kept.push_str(if is_number { before } else { &rest[..rest.len() - after.len()] });
        rest = after;
    }
    kept + rest
}
