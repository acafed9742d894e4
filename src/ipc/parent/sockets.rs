//! The sockets of the parent's connections, each under a key.
//!
//! When the program runs short of descriptors, most sockets are parked: they stay connected but take
//! no descriptor. A parked socket cannot be watched, so the collector takes each one out in turn.

use std::collections::{BTreeMap, VecDeque};

use crate::sys::descriptor::Lost;
use crate::sys::socket::{self, ParkingLot, Socket};

pub(super) type Key = u64;

const BATCH: usize = ParkingLot::BATCH;

#[derive(Default)]
pub(super) struct Sockets {
    /// The sockets that have a descriptor now.
    pub open: BTreeMap<Key, Socket>,
    /// Present while descriptors are short.
    lot: Option<ParkingLot>,
    /// The keys of each batch in the lot, in order.
    parked: VecDeque<[Key; BATCH]>,
    /// Descriptors were seen to be short, and there is no lot yet.
    is_short: bool,
}

impl Sockets {
    pub fn insert(&mut self, key: Key, socket: Socket) {
        self.is_short |= socket.is_past_half_the_limit();
        self.open.insert(key, socket);
    }

    pub fn parked_batches(&self) -> usize {
        self.parked.len()
    }

    /// Parks the sockets that `may_park`, in whole batches, if descriptors are short.
    pub fn park(&mut self, may_park: impl Fn(Key) -> bool) {
        if self.lot.is_none() && std::mem::take(&mut self.is_short) && self.open.len() > 4 * BATCH {
            self.lot = ParkingLot::new().ok();
        }
        let Some(lot) = &self.lot else { return };
        let keys: Vec<Key> = self.open.keys().copied().filter(|&key| may_park(key)).collect();
        // Parked sockets count against a limit on the descriptors that one user has in messages. It
        // is as high as the process's own limit, and the program may need its part of it.
        let room = (socket::descriptor_limit() / 2 / BATCH).saturating_sub(self.parked.len());
        for batch in keys.as_chunks::<BATCH>().0.iter().take(room) {
            if lot.park(batch.map(|key| &self.open[&key])).is_err() {
                break;
            }
            batch.iter().for_each(|key| drop(self.open.remove(key)));
            self.parked.push_back(*batch);
        }
    }

    /// Opens the sockets of the batch that was parked first, and returns their keys. The error holds
    /// the keys of the sockets that are gone, which are none if it is only too soon.
    pub fn unpark(&mut self) -> Result<[Key; BATCH], Vec<Key>> {
        let (Some(lot), Some(&keys)) = (&mut self.lot, self.parked.front()) else {
            return Err(Vec::new());
        };
        match lot.unpark() {
            Ok(sockets) => {
                self.parked.pop_front();
                self.open.extend(keys.into_iter().zip(sockets));
                Ok(keys)
            }
            Err(error) if Lost::is_cause_of(&error) => {
                self.lot = None;
                Err(self.parked.drain(..).flatten().collect())
            }
            Err(_) => Err(Vec::new()),
        }
    }

    /// Frees a few descriptors, if some are held in reserve. Returns whether any were.
    pub fn release_reserve(&mut self) -> bool {
        self.lot.as_mut().is_some_and(ParkingLot::release_reserve)
    }

    /// Call this at the end of a step. Once few workers are left, the lot is closed.
    pub fn settle(&mut self) {
        if self.parked.is_empty() && self.lot.take().is_some() {
            self.is_short = false;
        }
        self.lot.iter_mut().for_each(ParkingLot::refill_reserve);
    }
}
