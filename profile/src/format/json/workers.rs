//! Reads the workers and their shares. The list of workers may come after the shares that refer to it, so
//! a share holds its worker's position here until the file is read.

use std::borrow::Cow;
use std::collections::HashMap;

use super::cursor::{Cursor, ParseError, Parsed};
use super::sections::id;
use super::state_name;
use crate::collections::sort_by;
use crate::data::cpu::WorkerCpu;
use crate::data::shares::{Rest, Share, State, Worker, WorkerId, WorkerShares};
use crate::data::{Profile, mix_text};

#[derive(Default)]
pub(super) struct WorkerReader<'a> {
    positions: HashMap<Cow<'a, str>, usize>,
    entries: Vec<ListedWorker>,
}

struct ListedWorker {
    at: usize,
    id: WorkerId,
    worker: Worker,
    cpu: WorkerCpu,
}

/// Each worker's id, by its position.
pub(super) struct WorkerIds(Vec<WorkerId>);

impl<'a> WorkerReader<'a> {
    /// A worker that the list does not describe has ended, and its key is its name.
    fn position(&mut self, key: Cow<'a, str>, at: usize) -> usize {
        *self.positions.entry(key).or_insert_with_key(|key| {
            let worker = Worker { name: (&**key).into(), state: State::Ended, continued: false };
            let cpu = WorkerCpu::default();
            self.entries.push(ListedWorker { at, id: mix_text(0, key), worker, cpu });
            self.entries.len() - 1
        })
    }

    /// Reads the root's list of workers.
    pub fn read(&mut self, json: &mut Cursor<'a>) -> Parsed {
        json.object(|json, key| {
            let position = self.position(key, json.position());
            let entry = &mut self.entries[position];
            json.object(|json, key| {
                match &*key {
                    "id" => entry.id = id(json)?,
                    "name" => entry.worker.name = json.string()?.into(),
                    "state" => entry.worker.state = state(json)?,
                    "continued" => entry.worker.continued = json.flag()?,
                    "cpu" => entry.cpu.cpu = json.nanos()?,
                    "ready" => entry.cpu.ready = json.nanos()?,
                    _ => drop(json.skip()?),
                }
                Ok(())
            })
        })
    }

    /// Reads a node's `workers`. The summary keys are used only if `shares` is absent.
    pub fn read_shares(&mut self, json: &mut Cursor<'a>) -> Parsed<Box<WorkerShares>> {
        let (at, mut shares) = (json.position(), Box::<WorkerShares>::default());
        let (mut summary, mut mean, mut slowest, mut has_shares) =
            (Rest::default(), 0, None, false);
        json.object(|json, key| {
            match &*key {
                "mean" => mean = json.nanos()?,
                "slowest" => slowest = Some(json.string()?),
                "expected" => shares.expected = json.count()?,
                "reported" => shares.reported = json.count()?,
                "is_approximate" => shares.is_approximate = json.flag()?,
                "rest" => json.object(|json, key| rest_member(json, &key, &mut shares.rest))?,
                "shares" => {
                    has_shares = true;
                    json.object(|json, key| {
                        let position = self.position(key, json.position());
                        share(json, position).map(|share| shares.by_worker.push(share))
                    })?;
                }
                key => rest_member(json, key, &mut summary)?,
            }
            Ok(())
        })?;
        if !has_shares {
            summary.total = mean.saturating_mul(summary.workers);
            if let Some(name) = slowest.filter(|_| summary.workers > 0) {
                let worker = self.position(name, at) as WorkerId;
                shares.by_worker.push(Share { worker, total: summary.max, count: 0 });
                summary.workers -= 1;
                summary.total = summary.total.saturating_sub(summary.max);
            }
            shares.rest = summary;
        }
        Ok(shares)
    }

    /// Moves the workers into `profile`.
    pub fn finish(self, profile: &mut Profile) -> Parsed<WorkerIds> {
        let ids = self.entries.iter().map(|entry| entry.id).collect();
        for ListedWorker { at, id, worker, cpu } in self.entries {
            if cpu != WorkerCpu::default() {
                profile.worker_cpu.insert(id, cpu);
            }
            if profile.workers.insert(id, worker).is_some() {
                return Err(ParseError::new(at, format!("two workers have the id {id:016x}")));
            }
        }
        Ok(WorkerIds(ids))
    }
}

impl WorkerIds {
    /// Turns positions into ids, in the shares of the node that starts `at` that byte.
    pub fn resolve(&self, shares: &mut WorkerShares, at: usize) -> Parsed {
        for share in &mut shares.by_worker {
            share.worker = self.0[share.worker as usize];
        }
        sort_by(&mut shares.by_worker, &|a, b| a.worker.cmp(&b.worker));
        match shares.by_worker.is_sorted_by(|a, b| a.worker < b.worker) {
            true => Ok(()),
            false => Err(ParseError::new(at, "the timer has two shares of one worker")),
        }
    }
}

fn share(json: &mut Cursor<'_>, position: usize) -> Parsed<Share> {
    let mut share = Share { worker: position as WorkerId, total: 0, count: 0 };
    json.object(|json, key| {
        match &*key {
            "total" => share.total = json.nanos()?,
            "count" => share.count = json.count()?,
            _ => drop(json.skip()?),
        }
        Ok(())
    })?;
    Ok(share)
}

fn rest_member(json: &mut Cursor<'_>, key: &str, rest: &mut Rest) -> Parsed {
    match key {
        "count" => rest.workers = json.count()?,
        "lost" => rest.lost = json.count()?,
        "total" => rest.total = json.nanos()?,
        "min" => rest.min = json.nanos()?,
        "max" => rest.max = json.nanos()?,
        _ => drop(json.skip()?),
    }
    Ok(())
}

fn state(json: &mut Cursor<'_>) -> Parsed<State> {
    let (at, name) = (json.position(), json.string()?);
    let known = State::ALL.into_iter().find(|&state| state_name(state) == name);
    known
        .ok_or_else(|| ParseError::new(at, "expected \"open\", \"running\", \"lost\" or \"ended\""))
}
