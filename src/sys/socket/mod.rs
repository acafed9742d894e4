//! Local stream sockets that never block.
//!
//! They are closed in the child of a `fork` as well as at `exec`, so a connection ends exactly when
//! the process that made it does. Each call fails with [`Lost`] if the program has closed the socket.

#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(not(unix), path = "windows.rs")]
mod os;
#[cfg_attr(target_os = "linux", path = "parking.rs")]
#[cfg_attr(not(target_os = "linux"), path = "no_parking.rs")]
mod parking;

use std::io::{self, Read};
use std::net::Shutdown;
use std::path::Path;
use std::time::Duration;

use socket2::{Domain, SockAddr, Type};

use super::descriptor::{Guarded, Lost};
use super::poll::{self, PollSet, RawSocket};
pub(super) use os::SEND_FLAGS;
pub(crate) use os::{
    MAX_PATH, create_private_folder, descriptor_limit, is_writable, make_private, temp_folders,
};
#[cfg(all(unix, not(target_os = "macos")))]
pub(crate) use os::{is_bound_to, set_nonblocking};
#[cfg(feature = "why")]
pub(crate) use os::{is_private_folder, user_id};
pub(crate) use parking::ParkingLot;

pub(crate) struct Socket {
    socket: Guarded<socket2::Socket>,
    raw: RawSocket,
}

impl Socket {
    fn new(socket: socket2::Socket) -> Result<Self, Lost> {
        Ok(Self { raw: poll::raw(&socket), socket: Guarded::socket(socket)? })
    }

    fn open() -> io::Result<Self> {
        Ok(Self::new(socket2::Socket::new(Domain::UNIX, Type::STREAM, None)?)?)
    }

    fn nonblocking(self) -> io::Result<Self> {
        self.socket.get()?.set_nonblocking(true)?;
        Ok(self)
    }

    pub fn listen(path: &Path) -> io::Result<Self> {
        let listener = Self::open()?;
        let socket = listener.socket.get()?;
        socket.bind(&SockAddr::unix(path)?)?;
        socket.listen(i32::MAX)?;
        listener.nonblocking()
    }

    pub fn accept(&self) -> io::Result<Self> {
        let listener = self.socket.get()?;
        // An `accept` that finds nobody still makes a socket and frees it, which costs far more.
        if !self.is_readable() {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        Self::new(listener.accept()?.0)?.nonblocking()
    }

    /// It waits for `timeout` if the listener's queue is full.
    pub fn connect(path: &Path, timeout: Duration) -> io::Result<Self> {
        os::check_owner(path)?;
        let (connection, address) = (Self::open()?, SockAddr::unix(path)?);
        connection.socket.get()?.set_write_timeout(Some(timeout))?;
        retry(|| connection.socket.get()?.connect(&address))?;
        connection.nonblocking()
    }

    /// Has `sockets` wait until this one can be read, or until it can be written if `to_write`.
    pub fn watch(&self, sockets: &mut PollSet, to_write: bool) {
        sockets.add(self.raw, to_write);
    }

    /// For a listener, whether a connection waits.
    fn is_readable(&self) -> bool {
        let mut sockets = PollSet::default();
        self.watch(&mut sockets, false);
        sockets.wait(Duration::ZERO);
        sockets.ready().any(|is_ready| is_ready)
    }

    pub fn is_ours(&self) -> bool {
        self.socket.get().is_ok()
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        retry(|| self.socket.get()?.read(buffer))
    }

    /// Writes a part of `bytes`. A closed peer gives an error, never SIGPIPE.
    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        retry(|| self.socket.get()?.send_with_flags(bytes, SEND_FLAGS))
    }

    /// Makes the peer's next write fail, on Linux. Other systems would drop what is still unread, so
    /// there it does nothing.
    pub fn refuse_more(&self) {
        if let (true, Ok(socket)) = (cfg!(target_os = "linux"), self.socket.get()) {
            let _ = socket.shutdown(Shutdown::Read);
        }
    }

    /// The peer sees the end of the stream, and can still write.
    pub fn end_writing(&self) {
        let _ = self.socket.get().map(|socket| socket.shutdown(Shutdown::Write));
    }

    /// The `count` descriptors that the process would get next, if it could open so many just now.
    pub fn spare_descriptors(&self, count: usize) -> Option<Vec<RawSocket>> {
        let socket = self.socket.get().ok()?;
        let copy = |_| Self::new(socket.try_clone().ok()?).ok();
        let copies: Vec<_> = (0..count).map(copy).collect::<Option<_>>()?;
        Some(copies.iter().map(|copy| copy.raw).collect())
    }

    /// Whether over half of the process's descriptors were in use when this socket was opened, since
    /// a new descriptor gets the lowest free number.
    #[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
    pub fn is_past_half_the_limit(&self) -> bool {
        self.raw as usize > descriptor_limit() / 2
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
