//! Local stream sockets, each watched by a poller.
//!
//! They are closed in the child of a `fork` as well as at `exec`, so a connection ends exactly when
//! the process that made it does.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod os;

use std::io::{self, Read};
use std::net::Shutdown;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use polling::{Event, PollMode, Poller};
use socket2::{Domain, SockAddr, Type};

pub(crate) use os::{
    MAX_PATH, create_private_folder, descriptor_limit, is_writable, make_private, temp_folders,
};

pub(crate) struct Socket {
    socket: socket2::Socket,
    poller: Arc<Poller>,
    key: usize,
}

impl Socket {
    /// Has `poller` report `key` for as long as there is something to read.
    fn watched(socket: socket2::Socket, poller: &Arc<Poller>, key: usize) -> io::Result<Self> {
        // SAFETY: `drop` takes the socket out of the poller before it is closed.
        unsafe { poller.add_with_mode(&socket, Event::readable(key), PollMode::Level) }?;
        os::set_close_on_fork(&socket, true);
        Ok(Self { socket, poller: Arc::clone(poller), key })
    }

    /// A listener that never blocks.
    pub fn listen(path: &Path, poller: &Arc<Poller>, key: usize) -> io::Result<Self> {
        let socket = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.bind(&SockAddr::unix(path)?)?;
        socket.listen(i32::MAX)?;
        socket.set_nonblocking(true)?;
        Self::watched(socket, poller, key)
    }

    /// A connection that never blocks.
    pub fn accept(&self, key: usize) -> io::Result<Self> {
        let (socket, _) = self.socket.accept()?;
        socket.set_nonblocking(true)?;
        Self::watched(socket, &self.poller, key)
    }

    /// A connection that blocks. It waits for `timeout` if the listener's queue is full.
    pub fn connect(path: &Path, poller: &Arc<Poller>, timeout: Duration) -> io::Result<Self> {
        os::check_owner(path)?;
        let socket = socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?;
        socket.set_write_timeout(Some(timeout))?;
        let address = SockAddr::unix(path)?;
        retry(|| socket.connect(&address))?;
        socket.set_write_timeout(None)?;
        Self::watched(socket, poller, 0)
    }

    /// Sets what the poller reports.
    pub fn watch(&self, readable: bool, writable: bool) -> io::Result<()> {
        let interest = Event::new(self.key, readable, writable);
        self.poller.modify_with_mode(&self.socket, interest, PollMode::Level)
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(|| (&self.socket).read(buffer))
    }

    /// Writes a part of `bytes`. A closed peer gives an error, never SIGPIPE.
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        retry(|| self.socket.send_with_flags(bytes, os::SEND_FLAGS))
    }

    pub fn write_all(&self, mut bytes: &[u8]) -> io::Result<()> {
        while !bytes.is_empty() {
            bytes = &bytes[self.write(bytes)?..];
        }
        Ok(())
    }

    /// Makes the peer's next write fail. What it has written can still be read.
    pub fn shut_down_reading(&self) {
        let _ = self.socket.shutdown(Shutdown::Read);
    }

    /// Whether the process could open `count` more descriptors just now.
    pub fn has_spare_descriptors(&self, count: usize) -> bool {
        (0..count).map(|_| self.socket.try_clone()).collect::<io::Result<Vec<_>>>().is_ok()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        os::set_close_on_fork(&self.socket, false);
        let _ = self.poller.delete(&self.socket);
    }
}

fn retry<T>(mut call: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    loop {
        match call() {
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            result => return result,
        }
    }
}
