//! The present of a running job, for `timertree top`.
//!
//! ```text
//! trainer, running for 54.2 s, with 2 workers
//!
//! main   iteration 43.1 s > collect [wait] 43.1 s
//! env#0  next action [wait] 43.1 s
//! env#1  Env::step 43.1 s > lookup 43.1 s
//! ```

use std::collections::VecDeque;
use std::io::{self, Write};

use rustc_hash::FxHashSet;
use unicode_width::UnicodeWidthStr;

use super::age;
use crate::analysis::over_time::open_scopes::{OpenCall, by_worker};
use crate::analysis::over_time::stretch;
use crate::collections::{natural_order, sort_by};
use crate::data::history::Span;
use crate::data::metadata::key;
use crate::data::shares::State;
use crate::format::Format;
use crate::format::names::{ShortNames, cut, label};
use crate::format::options::ViewOptions;
use crate::format::table::grid::{BOLD, DIM, TextOutput, shorten};
use crate::format::units::{duration, plural};
use crate::{Finding, Profile};

/// The tree shows about so many nanoseconds.
const RECENT: u64 = 5_000_000_000;

/// A worker whose last report is older than this is said to be silent.
const SILENT_AFTER: u64 = 3_000_000_000;

/// The most characters of a thread's name, and of a scope's.
const THREAD_CHARS: usize = 32;
const SCOPE_CHARS: usize = 60;

/// The profiles of one job from the last few seconds.
pub struct LiveView {
    now: Profile,
    /// Oldest first.
    earlier: VecDeque<Profile>,
    stuck: Vec<Finding>,
}

fn span(profile: &Profile) -> Span {
    profile.history.span().unwrap_or_default()
}

impl LiveView {
    pub fn new(now: Profile) -> Self {
        let mut stuck = now.findings();
        stuck.retain(|finding| finding.kind() == "stuck");
        Self { now, earlier: VecDeque::new(), stuck }
    }

    /// Takes a later profile of the same job.
    pub fn update(&mut self, now: Profile) {
        let Self { now: last, mut earlier, .. } = std::mem::replace(self, Self::new(now));
        let time = |profile: &Profile| profile.root().stats().total;
        // After a `reset`, the job's numbers begin again.
        if time(&last) < time(&self.now) && span(&last).start >= span(&self.now).start {
            earlier.push_back(last);
            while earlier.get(1).is_some_and(|next| time(&self.now) - time(next) >= RECENT) {
                earlier.pop_front();
            }
            self.earlier = earlier;
        }
    }

    /// Such as `trainer, running for 54.2 s, with 2 workers`.
    pub fn summary(&self) -> String {
        let program = label(self.now.metadata(key::PROGRAM).unwrap_or("a program"));
        let mut text = format!("{program}, running for {}", age(self.now.root().stats().total));
        let workers = self.now.workers.values().filter(|worker| worker.state == State::Running);
        if let count @ 1.. = workers.count() as u64 {
            text += &format!(", with {}", plural(count, "worker"));
        }
        if self.stuck.is_empty() { text } else { text + ", stuck" }
    }

    /// Writes what is stuck, the open scopes of at most `most_threads`, and the tree.
    pub fn write(
        &self,
        options: &ViewOptions,
        most_threads: usize,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let mut output = TextOutput { out, width: options.width, color: options.color };
        output.paragraph(BOLD, ("", ""), &self.summary())?;
        for finding in &self.stuck {
            output.paragraph("33", ("! ", "  "), &finding.to_string())?;
        }
        output.line("", "")?;
        self.write_threads(most_threads, &mut output)?;
        output.line("", "")?;

        let before = Profile::default();
        let recent = stretch::between(self.earlier.front().unwrap_or(&before), &self.now);
        let heading = match self.earlier.front() {
            Some(_) => format!("The last {}:", duration(recent.root().stats().total)),
            None => "The run so far:".into(),
        };
        output.line(DIM, &heading)?;
        Format::Text.write(
            &recent,
            &ViewOptions { rates: true, is_stretch: true, ..options.clone() },
            output.out,
        )
    }

    /// Each live thread and worker, with its open calls. The main thread comes first, as `None`.
    fn threads(&self) -> Vec<(Option<&str>, Vec<OpenCall<'_>>)> {
        let mut threads: Vec<_> =
            by_worker(&self.now).into_iter().map(|open| (open.worker, open.calls)).collect();
        let busy: FxHashSet<_> = threads.iter().map(|thread| thread.0).collect();
        let live = self.now.workers.values().filter(|worker| !worker.state.is_over());
        let all = live.map(|worker| Some(&*worker.name)).chain([None]);
        threads.extend(all.filter(|name| !busy.contains(name)).map(|name| (name, Vec::new())));
        sort_by(&mut threads, &|a, b| natural_order(a.0.unwrap_or(""), b.0.unwrap_or("")));
        threads
    }

    fn write_threads(&self, most: usize, output: &mut TextOutput<'_>) -> io::Result<()> {
        let (mut threads, names) = (self.threads(), ShortNames::of(&self.now));
        let left_out = threads.len().saturating_sub(most);
        if left_out > 0 {
            let rank = |(name, calls): &(Option<&str>, Vec<_>)| {
                (
                    name.is_some() && !self.stuck.iter().any(|it| it.worker.as_deref() == *name),
                    calls.is_empty(),
                )
            };
            sort_by(&mut threads, &|a, b| rank(a).cmp(&rank(b)));
            threads.truncate(most);
        }
        let lost = self.now.workers.values().filter(|worker| worker.state == State::Lost);
        let lost: FxHashSet<&str> = lost.map(|worker| &*worker.name).collect();
        let shown = |name: Option<&str>| cut(&label(name.unwrap_or("main")), THREAD_CHARS);
        let widest = threads.iter().map(|thread| shown(thread.0).width()).max().unwrap_or(0);
        for (name, calls) in &threads {
            let mut line = shown(*name);
            line += &" ".repeat(widest + 2 - line.width());
            let seen = calls.first().map(|open| open.1.span().end);
            let silence = seen.map_or(0, |seen| span(&self.now).end.saturating_sub(seen));
            if name.is_some_and(|name| lost.contains(name)) {
                line += &format!("(lost {} ago) ", age(silence));
            } else if silence > SILENT_AFTER {
                line += &format!("(no report for {}) ", age(silence));
            }
            let room = output.width.map_or(usize::MAX, |width| width.saturating_sub(line.width()));
            output.line("", &(line + &stack(calls, &names, room)))?;
        }
        if left_out > 0 {
            output.line(DIM, &format!("… and {left_out} more"))?;
        }
        Ok(())
    }
}

/// The open scopes with their ages. The outermost are left out where they do not fit in `room`.
fn stack(calls: &[OpenCall<'_>], names: &ShortNames<'_>, room: usize) -> String {
    let mut text = String::new();
    for (at, (node, call)) in calls.iter().enumerate().rev() {
        let name = cut(&names.get(node.name()), SCOPE_CHARS);
        let step =
            format!("{name}{} {}", if node.is_wait() { " [wait]" } else { "" }, age(call.nanos));
        let room_for_more = if at > 0 { "… > ".width() } else { 0 };
        if text.is_empty() {
            text = step;
        } else if step.width() + " > ".len() + text.width() + room_for_more <= room {
            text = format!("{step} > {text}");
        } else {
            return shorten(&format!("… > {text}"), room);
        }
    }
    shorten(if text.is_empty() { "(no open scope)" } else { &text }, room)
}
