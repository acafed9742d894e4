//! Only Linux is known to keep a socket in good order while nothing but a message refers to it.

use std::io;

use super::Socket;

pub(crate) enum ParkingLot {}

impl ParkingLot {
    pub const BATCH: usize = 8;

    pub fn new() -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn park(&self, _: [&Socket; Self::BATCH]) -> io::Result<()> {
        match *self {}
    }

    pub fn unpark(&mut self) -> io::Result<Vec<Socket>> {
        match *self {}
    }

    pub fn refill_reserve(&mut self) {}

    pub fn release_reserve(&mut self) -> bool {
        match *self {}
    }
}
