//! A viewer's side: finds this user's jobs, and asks one for its profile.

use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::{address, server};
use crate::Profile;
use crate::sys::poll::PollSet;
use crate::sys::process;
use crate::sys::socket::{self, Socket};
use timertree_profile::data::metadata::{RunState, key};

/// Why a process gave no profile.
#[derive(Debug)]
pub enum Unreachable {
    /// No process has that id.
    NoProcess,
    /// It has no socket, or has closed it.
    NotRecording,
    /// It has a socket, but sent nothing in time.
    Silent,
    /// The answer was cut short, or is of a later version.
    Unreadable,
}

fn private_folders() -> impl Iterator<Item = PathBuf> {
    address::folders().into_iter().filter(|folder| socket::is_private_folder(folder))
}

/// The ids of this user's processes that have a socket for viewers, in no order.
pub fn jobs() -> Vec<u32> {
    private_folders().flat_map(|folder| address::live_processes(&folder)).collect()
}

/// All that the job has recorded so far. It gives up when nothing has arrived for `patience`.
pub fn fetch(pid: u32, with_timeline: bool, patience: Duration) -> Result<Profile, Unreachable> {
    let socket = connect(pid, patience)?;
    let request = if with_timeline { server::WITH_TIMELINE } else { server::PROFILE };
    let bytes = ask(&socket, request, patience);
    let decode = |bytes: Vec<u8>| {
        let (len, body) = bytes.split_first_chunk()?;
        (u64::from_le_bytes(*len) == body.len() as u64).then(|| Profile::from_bytes(body))?
    };
    match bytes.map(decode) {
        Ok(Some(mut profile)) => {
            profile.metadata = profile.metadata.with(&[
                (key::RECORDING_PID, &pid.to_string()),
                (key::RECORDING_STATE, RunState::Running.name()),
            ]);
            Ok(profile)
        }
        Err(error) if error.kind() == ErrorKind::TimedOut => Err(Unreachable::Silent),
        // The recording may have ended meanwhile.
        _ => Err(connect(pid, patience).err().unwrap_or(Unreachable::Unreadable)),
    }
}

fn connect(pid: u32, patience: Duration) -> Result<Socket, Unreachable> {
    for folder in private_folders() {
        match Socket::connect(&address::socket_of(&folder, pid), patience) {
            Ok(socket) => return Ok(socket),
            Err(error) if error.kind() == ErrorKind::WouldBlock => return Err(Unreachable::Silent),
            Err(_) => {}
        }
    }
    Err(if process::is_alive(pid) { Unreachable::NotRecording } else { Unreachable::NoProcess })
}

/// Sends the request, and reads to the end of the connection.
fn ask(socket: &Socket, request: u8, patience: Duration) -> io::Result<Vec<u8>> {
    socket.write(&[request])?;
    let (mut bytes, mut buffer, mut sockets) = (Vec::new(), vec![0; 64 << 10], PollSet::default());
    socket.watch(&mut sockets, false);
    let mut deadline = Instant::now() + patience;
    loop {
        match socket.read(&mut buffer) {
            Ok(0) => return Ok(bytes),
            Ok(len) => {
                bytes.extend_from_slice(&buffer[..len]);
                deadline = Instant::now() + patience;
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let left = deadline.checked_duration_since(Instant::now());
                sockets.wait(left.ok_or(ErrorKind::TimedOut)?);
            }
            Err(error) => return Err(error),
        }
    }
}
