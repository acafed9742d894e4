//! One worker's ipc-channel. All use of that crate is here, with the guards against its hazards.
//!
//! Only background threads may call [`Server::accept`] and [`Sender::join`]: a typed message on an
//! exiting thread would abort the process.

use std::fmt::Debug;
use std::path::Path;
use std::time::Duration;

use ipc_channel::ipc::{self, IpcBytesReceiver, IpcBytesSender, IpcOneShotServer, IpcSender};

use crate::sys::descriptor::Guarded;
use crate::sys::poll::RawSocket;
use crate::sys::socket::{self, Socket};

/// ipc-channel panics if it finds no free descriptor. It needs two; the rest is a margin for the
/// program's other threads.
const SPARE_DESCRIPTORS: usize = 8;

/// What ipc-channel adds to the temporary folder's path. It silently cuts a path that is too long.
const SOCKET_NAME: &str = "/.tmpXXXXXX/socket";

/// A server for one worker. Dropping it removes its files.
pub(super) struct Server(Guarded<IpcOneShotServer<IpcBytesReceiver>>);

impl Server {
    /// The server and its name, or `None` where ipc-channel cannot work.
    pub fn new(socket: &Socket) -> Option<(Self, String)> {
        let folder = std::path::absolute(std::env::temp_dir()).ok()?;
        (folder.to_str()?.len() + SOCKET_NAME.len() <= socket::MAX_PATH).then_some(())?;
        let spare = socket.spare_descriptors(SPARE_DESCRIPTORS)?;
        // ipc-channel panics if it cannot make its folder, so try that first. Only a disk that fills
        // in between still causes the panic.
        let probe = folder.join(format!(".timertree-{:016x}", crate::record::process_id()));
        std::fs::create_dir(&probe).and_then(|()| std::fs::remove_dir(&probe)).ok()?;
        let (server, name) = std::panic::catch_unwind(IpcOneShotServer::new).ok()?.ok()?;
        let server = backend::guard_server(server, &name, &spare)?;
        socket::make_private(Path::new(&name)).ok()?;
        Some((Self(server), name))
    }

    /// This has no time-out, so call it only once the worker has said that it joined.
    pub fn accept(self, socket: &Socket) -> Option<Receiver> {
        socket.spare_descriptors(SPARE_DESCRIPTORS)?;
        // The server's own connection would leak into every child process, so it is dropped. The
        // receiver that came over that connection does not leak.
        let (_, receiver) = self.0.into_inner().ok()?.accept().ok()?;
        backend::guard_end(receiver).map(Receiver)
    }
}

pub(super) struct Receiver(Guarded<IpcBytesReceiver>);

impl Receiver {
    pub fn is_ours(&self) -> bool {
        self.0.get().is_ok()
    }

    /// A chunk that the worker says it has sent.
    pub fn receive(&self) -> Option<Vec<u8>> {
        // `try_recv` can fail with data still queued.
        for attempt in 0..5 {
            std::thread::sleep(Duration::from_millis(attempt));
            if let Ok(chunk) = self.0.get().ok()?.try_recv() {
                return Some(chunk);
            }
        }
        None
    }
}

pub(super) struct Sender(Guarded<IpcBytesSender>);

impl Sender {
    /// Connects to the server of that name.
    pub fn join(name: String, socket: &Socket) -> Option<Self> {
        (!name.contains('\0')).then_some(())?;
        socket.spare_descriptors(SPARE_DESCRIPTORS)?;
        let (sender, receiver) = ipc::bytes_channel().ok()?;
        // This refuses the in-process backend, whose `connect` panics on a name from another process.
        let sender = backend::guard_end(sender)?;
        IpcSender::connect(name).ok()?.send(receiver).ok()?;
        Some(Self(sender))
    }

    /// Returns whether the chunk was sent. On Windows and macOS it blocks if the channel is full.
    pub fn send(&self, chunk: &[u8]) -> bool {
        self.0.get().is_ok_and(|sender| sender.send(chunk).is_ok())
    }
}

/// ipc-channel tells neither its backend nor its descriptors, except in the `Debug` form of a
/// channel's end. A form that is not known here means that the socket carries the reports.
#[cfg(all(unix, not(target_os = "macos")))]
mod backend {
    use super::*;

    /// The server has one of the descriptors that were `spare` just before it was made.
    pub fn guard_server<T>(server: T, name: &str, spare: &[RawSocket]) -> Option<Guarded<T>> {
        guard(server, *spare.iter().find(|&&descriptor| socket::is_bound_to(descriptor, name))?)
    }

    pub fn guard_end<T: Debug>(end: T) -> Option<Guarded<T>> {
        let form = format!("{end:?}");
        let mut numbers = form.split_once(" fd: ")?.1.split(|c: char| !c.is_ascii_digit());
        guard(end, numbers.find_map(|digits| digits.parse().ok())?)
    }

    fn guard<T>(value: T, descriptor: RawSocket) -> Option<Guarded<T>> {
        Guarded::new(value, descriptor).ok().filter(|_| socket::set_nonblocking(descriptor))
    }
}

/// Here a channel is a Mach port or a named pipe, unless ipc-channel has its in-process backend.
#[cfg(not(all(unix, not(target_os = "macos"))))]
mod backend {
    use super::*;

    pub fn guard_server<T>(server: T, _: &str, _: &[RawSocket]) -> Option<Guarded<T>> {
        guard_end(ipc::bytes_channel().ok()?.0).map(|_| Guarded::unchecked(server))
    }

    pub fn guard_end<T: Debug>(end: T) -> Option<Guarded<T>> {
        let form = format!("{end:?}");
        (form.contains(" port: ") || form.contains(" handle: ")).then(|| Guarded::unchecked(end))
    }
}
