//! Keeps sockets open without a descriptor for each, by sending them to this process itself.
//!
//! A socket that waits in a message still takes its peer's bytes, and the peer notices nothing.

use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::net::UnixDatagram;

use super::{Socket, retry};

/// A queue of batches of sockets. A drop closes all of them.
pub(crate) struct ParkingLot {
    entrance: Socket,
    exit: Socket,
    /// Descriptors that are held only so that some are free when a batch is taken out.
    reserve: Vec<Socket>,
}

/// The control message that carries one batch.
#[repr(C)]
struct Batch {
    header: libc::cmsghdr,
    descriptors: [RawFd; ParkingLot::BATCH],
}

impl ParkingLot {
    /// The sockets in each batch.
    pub const BATCH: usize = 8;

    pub fn new() -> io::Result<Self> {
        let ends = <[_; 2]>::from(UnixDatagram::pair()?);
        let [entrance, exit] = ends.map(|end| Socket::new(OwnedFd::from(end).into()));
        let (entrance, exit) = (entrance?.nonblocking()?, exit?.nonblocking()?);
        Ok(Self { entrance, exit, reserve: Vec::new() })
    }

    /// Adds a batch at the end of the queue. After that, the caller drops its `sockets`.
    pub fn park(&self, sockets: [&Socket; Self::BATCH]) -> io::Result<()> {
        for socket in sockets {
            socket.socket.get()?;
        }
        let mut batch = Batch::new(sockets.map(|socket| socket.raw));
        let entrance = self.entrance.socket.get()?.as_raw_fd();
        // SAFETY: the message points to a valid control message, and to no other data.
        retry(|| check(unsafe { libc::sendmsg(entrance, &batch.message(), libc::MSG_NOSIGNAL) }))
    }

    /// Takes the first batch out. If too few descriptors are free, the batch stays in the queue.
    pub fn unpark(&mut self) -> io::Result<Vec<Socket>> {
        self.reserve.clear();
        let (exit, mut batch) = (self.exit.socket.get()?, Batch::new([-1; Self::BATCH]));
        // A real receive would close the sockets for which it finds no descriptor.
        let (flags, mut message) = (libc::MSG_PEEK | libc::MSG_CMSG_CLOEXEC, batch.message());
        // SAFETY: the message points to `batch`, and gives its true size.
        retry(|| check(unsafe { libc::recvmsg(exit.as_raw_fd(), &mut message, flags) }))?;
        let mut sockets = Vec::with_capacity(Self::BATCH);
        for descriptor in batch.descriptors.into_iter().filter(|&descriptor| descriptor >= 0) {
            // SAFETY: the call has just opened this descriptor, and nothing else owns it.
            sockets.extend(Socket::new(unsafe { socket2::Socket::from_raw_fd(descriptor) }));
        }
        if sockets.len() < Self::BATCH {
            return Err(io::Error::from_raw_os_error(libc::EMFILE));
        }
        retry(|| exit.recv(&mut []))?;
        Ok(sockets)
    }

    /// Holds enough descriptors for one batch and for the sockets that wait to fill the next.
    pub fn refill_reserve(&mut self) {
        let Ok(exit) = self.exit.socket.get() else { return };
        let copies = std::iter::from_fn(|| Socket::new(exit.try_clone().ok()?).ok());
        let missing = 2 * Self::BATCH - self.reserve.len();
        self.reserve.extend(copies.take(missing));
    }

    /// Frees the reserve for the caller's use. Returns whether there was any.
    pub fn release_reserve(&mut self) -> bool {
        !std::mem::take(&mut self.reserve).is_empty()
    }
}

impl Batch {
    fn new(descriptors: [RawFd; ParkingLot::BATCH]) -> Self {
        // SAFETY: all zeros is a valid `cmsghdr`.
        let mut header: libc::cmsghdr = unsafe { std::mem::zeroed() };
        header.cmsg_len = size_of::<Self>() as _;
        (header.cmsg_level, header.cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
        Self { header, descriptors }
    }

    /// A message with no bytes, which points to this batch.
    fn message(&mut self) -> libc::msghdr {
        // SAFETY: all zeros is a valid `msghdr`.
        let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
        message.msg_control = std::ptr::from_mut(self).cast();
        message.msg_controllen = size_of::<Self>() as _;
        message
    }
}

fn check(result: isize) -> io::Result<()> {
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
