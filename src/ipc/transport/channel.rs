//! One worker's ipc-channel. All use of that crate is here, with the guards against its hazards.
//!
//! Only background threads may call this module: a typed send from an exiting thread would abort the
//! process.

use std::path::Path;
use std::time::Duration;

use ipc_channel::ipc::{self, IpcBytesReceiver, IpcBytesSender, IpcOneShotServer, IpcSender};

use crate::sys::socket::{self, Socket};

/// ipc-channel panics if it finds no free descriptor. It needs two; the rest is a margin for the
/// program's other threads.
const SPARE_DESCRIPTORS: usize = 8;

/// What ipc-channel adds to the temporary folder's path. It silently cuts a path that is too long.
const SOCKET_NAME: &str = "/.tmpXXXXXX/socket";

/// A server for one worker. Dropping it removes its files.
pub(super) struct Server(IpcOneShotServer<IpcBytesReceiver>);

impl Server {
    /// The server and its name, or `None` where ipc-channel cannot work.
    pub fn new(socket: &Socket) -> Option<(Self, String)> {
        let folder = std::path::absolute(std::env::temp_dir()).ok()?;
        let fits = folder.to_str()?.len() + SOCKET_NAME.len() <= socket::MAX_PATH;
        (fits && socket.has_spare_descriptors(SPARE_DESCRIPTORS)).then_some(())?;
        // ipc-channel panics if it cannot make its folder, so try that first. Only a disk that fills
        // in between still causes the panic.
        let probe = folder.join(format!(".timertree-{:016x}", crate::record::process_id()));
        std::fs::create_dir(&probe).and_then(|()| std::fs::remove_dir(&probe)).ok()?;
        let (server, name) = std::panic::catch_unwind(IpcOneShotServer::new).ok()?.ok()?;
        socket::make_private(Path::new(&name)).ok()?;
        Some((Self(server), name))
    }

    /// This has no time-out, so call it only once the worker has said that it joined.
    pub fn accept(self, socket: &Socket) -> Option<Receiver> {
        socket.has_spare_descriptors(SPARE_DESCRIPTORS).then_some(())?;
        // The server's own connection would leak into every child process, so it is dropped. The
        // receiver that came over that connection does not leak.
        self.0.accept().ok().map(|(_, receiver)| Receiver(receiver))
    }
}

pub(super) struct Receiver(IpcBytesReceiver);

impl Receiver {
    /// A chunk that the worker says it has sent.
    pub fn receive(&self) -> Option<Vec<u8>> {
        // `try_recv` can fail with data still queued.
        (0..5).find_map(|attempt| {
            std::thread::sleep(Duration::from_millis(attempt));
            self.0.try_recv().ok()
        })
    }
}

pub(super) struct Sender(IpcBytesSender);

impl Sender {
    /// Connects to the server of that name.
    pub fn join(name: String, socket: &Socket) -> Option<Self> {
        (!name.contains('\0') && socket.has_spare_descriptors(SPARE_DESCRIPTORS)).then_some(())?;
        let (sender, receiver) = ipc::bytes_channel().ok()?;
        IpcSender::connect(name).ok()?.send(receiver).ok()?;
        Some(Self(sender))
    }

    /// Returns whether the chunk was sent. It blocks while the channel is full.
    pub fn send(&self, chunk: &[u8]) -> bool {
        self.0.send(chunk).is_ok()
    }
}
