//! Waiting for sockets.
//!
//! It uses `poll`, which keeps no descriptor of its own. Those of epoll and kqueue cannot be told from
//! the program's, so they would be unsafe to use after the program has closed its descriptors.

use std::io::{self, Read};
use std::time::Duration;

use super::descriptor::Guarded;
use crate::mutex::Mutex;

pub(crate) use os::RawSocket;
pub(super) use os::raw;

/// A thread whose waker was closed cannot be woken, so it never waits for longer than this.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// The longest wait of a thread that has no waker, or whose `poll` fails.
const RETRY_AFTER: Duration = Duration::from_millis(20);

/// Sockets to wait for. Waiting neither reads nor writes, so a socket may be closed meanwhile.
#[derive(Default)]
pub(crate) struct PollSet(Vec<os::Entry>);

impl PollSet {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Waits for `socket` to be readable or closed, and for it to be writable if `to_write`.
    pub(super) fn add(&mut self, socket: RawSocket, to_write: bool) {
        let events = os::READABLE | if to_write { os::WRITABLE } else { 0 };
        self.0.push(os::Entry { fd: socket, events, revents: 0 });
    }

    pub fn wait(&mut self, timeout: Duration) {
        let millis = timeout.as_micros().div_ceil(1000).min(i32::MAX as u128) as i32;
        if !os::poll(&mut self.0, millis) {
            // The caller then tries each socket, none of which blocks.
            self.0.iter_mut().for_each(|entry| entry.revents = entry.events);
            std::thread::sleep(timeout.min(RETRY_AFTER));
        }
    }

    /// For each socket, in the order of adding, whether the last wait found it ready.
    pub fn ready(&self) -> impl Iterator<Item = bool> + '_ {
        self.0.iter().map(|entry| entry.revents != 0)
    }
}

/// Lets any thread end one thread's wait.
pub(crate) struct Waker(Mutex<Option<[Guarded<socket2::Socket>; 2]>>);

impl Waker {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Mutex::new(Some(Self::open()?))))
    }

    /// The end to read from, and the end to write to.
    fn open() -> io::Result<[Guarded<socket2::Socket>; 2]> {
        let [reader, writer] = os::pair()?.map(Guarded::socket);
        let ends = [reader?, writer?];
        for end in &ends {
            end.get()?.set_nonblocking(true)?;
        }
        Ok(ends)
    }

    /// Ends the current wait, or else the next one. Returns false if the program has closed the waker.
    pub fn wake(&self) -> bool {
        let ends = self.0.lock();
        let Some([Ok(_), Ok(writer)]) = ends.as_ref().map(|ends| ends.each_ref().map(Guarded::get))
        else {
            return false;
        };
        // If the socket is full, the thread has wake-ups enough.
        let _ = writer.send_with_flags(&[0], super::socket::SEND_FLAGS);
        true
    }

    /// Waits for one of `sockets`, for `timeout` or for a wake-up.
    pub fn wait(&self, sockets: &mut PollSet, timeout: Option<Duration>) {
        let reader = self.with_reader(raw);
        reader.into_iter().for_each(|reader| sockets.add(reader, false));
        let longest = if reader.is_some() { LONGEST_WAIT } else { RETRY_AFTER };
        sockets.wait(timeout.map_or(longest, |timeout| timeout.min(longest)));
        if sockets.ready().last() == Some(true) {
            self.with_reader(|mut reader| reader.read(&mut [0; 1024]));
        }
    }

    /// A waker that the program has closed is not opened again, since the program may be counting
    /// on which numbers its next files get.
    fn with_reader<T>(&self, read: impl FnOnce(&socket2::Socket) -> T) -> Option<T> {
        let mut ends = self.0.lock();
        if let [Ok(reader), Ok(_)] = ends.as_ref()?.each_ref().map(Guarded::get) {
            return Some(read(reader));
        }
        *ends = None;
        None
    }
}

#[cfg(unix)]
mod os {
    use std::io;
    use std::os::fd::{AsRawFd, OwnedFd};
    use std::os::unix::net::UnixStream;

    pub use libc::{POLLIN as READABLE, POLLOUT as WRITABLE, pollfd as Entry};
    pub use std::os::fd::RawFd as RawSocket;

    pub fn raw(socket: &socket2::Socket) -> RawSocket {
        socket.as_raw_fd()
    }

    /// Returns whether the entries say which sockets are ready.
    pub fn poll(entries: &mut [Entry], millis: i32) -> bool {
        // SAFETY: the pointer and the length are those of one slice.
        unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as _, millis) >= 0 }
    }

    pub fn pair() -> io::Result<[socket2::Socket; 2]> {
        Ok(<[_; 2]>::from(UnixStream::pair()?).map(|end| OwnedFd::from(end).into()))
    }
}

#[cfg(windows)]
mod os {
    use std::io;
    use std::net::{Ipv4Addr, UdpSocket};
    use std::os::windows::io::AsRawSocket;

    pub type RawSocket = usize;

    pub const READABLE: i16 = 0x100;
    pub const WRITABLE: i16 = 0x10;

    /// `WSAPOLLFD`.
    #[repr(C)]
    pub struct Entry {
        pub fd: RawSocket,
        pub events: i16,
        pub revents: i16,
    }

    #[link(name = "ws2_32")]
    unsafe extern "system" {
        fn WSAPoll(entries: *mut Entry, len: u32, millis: i32) -> i32;
    }

    pub fn raw(socket: &socket2::Socket) -> RawSocket {
        socket.as_raw_socket() as RawSocket
    }

    /// Returns whether the entries say which sockets are ready.
    pub fn poll(entries: &mut [Entry], millis: i32) -> bool {
        // SAFETY: the pointer and the length are those of one slice.
        unsafe { WSAPoll(entries.as_mut_ptr(), entries.len() as u32, millis) >= 0 }
    }

    /// Windows has no `socketpair`. A socket that is connected to itself hears nobody else.
    pub fn pair() -> io::Result<[socket2::Socket; 2]> {
        let socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0))?;
        socket.connect(socket.local_addr()?)?;
        Ok([socket.try_clone()?.into(), socket.into()])
    }
}
