//! Accepts the connections of workers.

use std::io;
use std::time::{Duration, Instant};

use super::address::Address;
use crate::driver::NextStep;
use crate::sys::descriptor::Lost;
use crate::sys::socket::Socket;

/// How soon to try again when `accept` fails. Until then workers wait in the listener's queue.
const RETRY_AFTER: Duration = Duration::from_millis(20);

pub(super) struct Listener {
    pub address: Address,
    /// `None` once the listener is closed.
    socket: Option<Socket>,
    /// Set while `accept` fails.
    is_failing: bool,
    has_warned: bool,
}

impl Listener {
    pub fn new() -> io::Result<Self> {
        let (address, socket) = Address::listen()?;
        Ok(Self { address, socket: Some(socket), is_failing: false, has_warned: false })
    }

    pub fn is_open(&self) -> bool {
        self.socket.is_some()
    }

    /// The next connection that waits. `free_descriptors` returns whether it could free any.
    pub fn accept(
        &mut self,
        mut free_descriptors: impl FnMut() -> bool,
    ) -> Result<Option<Socket>, Lost> {
        self.is_failing = false;
        while let Some(socket) = &self.socket {
            match socket.accept() {
                Ok(socket) => return Ok(Some(socket)),
                Err(error) if error.kind() == io::ErrorKind::ConnectionAborted => {}
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => break,
                Err(_) if !socket.is_ours() => return Err(Lost),
                Err(_) if free_descriptors() => {}
                Err(error) => {
                    self.is_failing = true;
                    if !std::mem::replace(&mut self.has_warned, true) {
                        crate::warn(format_args!(
                            "cannot accept a worker: {error}; its timers may be missing"
                        ));
                    }
                    break;
                }
            }
        }
        Ok(None)
    }

    pub fn watch(&self, next: &mut NextStep) {
        match &self.socket {
            Some(_) if self.is_failing => next.at(Instant::now() + RETRY_AFTER),
            Some(socket) => socket.watch(&mut next.sockets, false),
            None => {}
        }
    }

    /// The connections that still wait are refused.
    pub fn close(&mut self) {
        self.socket = None;
    }
}
