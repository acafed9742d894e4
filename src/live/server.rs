//! Answers viewers such as `timertree top`.
//!
//! A viewer connects and sends one byte. It gets the length of a snapshot as eight bytes, then the
//! snapshot in the binary form, and the connection ends. Nothing that it sends changes the job.

use std::fs;
use std::io::ErrorKind::WouldBlock;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::address;
use crate::driver::NextStep;
use crate::record::store;
use crate::sys::socket::{self, Socket};

/// The requests: for a snapshot, and for one with the timeline, which is far larger.
pub(super) const PROFILE: u8 = b'p';
pub(super) const WITH_TIMELINE: u8 = b't';

/// Each viewer can hold a copy of the profile. More than these wait in the listener's queue.
const MAX_VIEWERS: usize = 4;

/// A viewer that neither asks nor reads for this long is dropped.
const PATIENCE: Duration = Duration::from_secs(2);

/// After it has made an answer, the server rests for this many times as long as that took.
const REST_FACTOR: u32 = 9;

/// How soon to try again when `accept` fails, as it does without a free descriptor.
const RETRY_AFTER: Duration = Duration::from_millis(200);

/// A process that lives this long removes the sockets that killed ones have left.
const SWEEP_AFTER: Duration = Duration::from_secs(1);

pub(super) struct Server {
    path: PathBuf,
    /// `None` once the program has closed it.
    listener: Option<Socket>,
    viewers: Vec<Viewer>,
    /// No viewer is accepted, and no answer is made, before this time.
    rests_until: Instant,
    sweep_due: Option<Instant>,
}

struct Viewer {
    socket: Socket,
    deadline: Instant,
    /// Empty until the request has come.
    answer: Vec<u8>,
    written: usize,
}

impl Server {
    /// `None` if no folder will take the socket. The job then runs without a live view.
    pub fn listen() -> Option<Self> {
        address::folders().iter().find_map(|folder| Self::listen_in(folder))
    }

    fn listen_in(folder: &Path) -> Option<Self> {
        let path = address::socket_of(folder, std::process::id());
        if path.as_os_str().len() > socket::MAX_PATH {
            return None;
        }
        let _ = socket::create_private_folder(folder);
        if !socket::is_private_folder(folder) {
            return None;
        }
        // An earlier process may have had this id.
        let _ = fs::remove_file(&path);
        let (listener, now) = (Some(Socket::listen(&path).ok()?), Instant::now());
        let sweep_due = Some(now + SWEEP_AFTER);
        Some(Self { path, listener, viewers: Vec::new(), rests_until: now, sweep_due })
    }

    pub fn step(&mut self, next: &mut NextStep) {
        if self.sweep_due.take_if(|due| *due <= Instant::now()).is_some() {
            address::live_processes(&self.path.with_file_name(""));
        }
        self.sweep_due.into_iter().for_each(|due| next.at(due));
        if self.rests_until <= Instant::now() {
            self.accept();
        }
        self.viewers.retain_mut(|viewer| viewer.serve(&mut self.rests_until));

        let is_resting = self.rests_until > Instant::now();
        if is_resting {
            next.at(self.rests_until);
        } else if let Some(listener) = &self.listener
            && self.viewers.len() < MAX_VIEWERS
        {
            listener.watch(&mut next.sockets, false);
        }
        for viewer in &self.viewers {
            if !viewer.answer.is_empty() || !is_resting {
                viewer.socket.watch(&mut next.sockets, !viewer.answer.is_empty());
                next.at(viewer.deadline);
            }
        }
    }

    fn accept(&mut self) {
        while let Some(listener) =
            self.listener.as_ref().filter(|_| self.viewers.len() < MAX_VIEWERS)
        {
            match listener.accept() {
                Ok(socket) => {
                    let deadline = Instant::now() + PATIENCE;
                    self.viewers.push(Viewer { socket, deadline, answer: Vec::new(), written: 0 });
                }
                Err(error) if error.kind() == WouldBlock => return,
                Err(_) if !listener.is_ours() => self.listener = None,
                Err(_) => return self.rests_until = Instant::now() + RETRY_AFTER,
            }
        }
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

impl Viewer {
    /// Reads the request, and writes as much of the answer as fits. Returns whether more is to come.
    fn serve(&mut self, rests_until: &mut Instant) -> bool {
        let (began, mut request) = (Instant::now(), [0]);
        if self.answer.is_empty() && *rests_until > began {
            return true;
        }
        match self.socket.read(&mut request) {
            Err(error) if error.kind() == WouldBlock => {}
            Ok(1) if self.answer.is_empty() && matches!(request, [PROFILE | WITH_TIMELINE]) => {
                let snapshot = if request == [PROFILE] {
                    store::snapshot
                } else {
                    store::snapshot_with_timeline
                };
                let profile = snapshot().to_bytes();
                self.answer = [&(profile.len() as u64).to_le_bytes()[..], &profile].concat();
                *rests_until = Instant::now() + began.elapsed() * REST_FACTOR;
            }
            _ => return false,
        }
        while self.written < self.answer.len() {
            match self.socket.write(&self.answer[self.written..]) {
                Ok(len @ 1..) => {
                    (self.written, self.deadline) = (self.written + len, Instant::now() + PATIENCE);
                }
                Err(error) if error.kind() == WouldBlock => break,
                _ => return false,
            }
        }
        let is_answered = self.written > 0 && self.written == self.answer.len();
        !is_answered && Instant::now() < self.deadline
    }
}
