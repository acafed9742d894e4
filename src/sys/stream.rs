//! Writing to standard error, pipes and devices, with no lock and no endless wait.
//!
//! Another thread may hold the lock of `std`'s standard error for good, and the reader of a pipe may
//! never read. Nothing here allocates, except to open a path.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub(crate) use os::Stream;

static DEADLINE_MS: AtomicU64 = AtomicU64::new(2000);

/// Sets how long a stream waits for a reader that takes no data.
pub(crate) fn set_deadline(deadline: Duration) {
    DEADLINE_MS.store(deadline.as_millis() as u64, Relaxed);
}

#[cfg(unix)]
mod os {
    use std::fs::File;
    use std::io::{self, ErrorKind, Write};
    use std::os::fd::{AsRawFd, RawFd};
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;
    use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
    use std::time::{Duration, Instant};

    /// Set while standard error takes no data, so that only one message waits for it.
    static IS_STDERR_STALLED: AtomicBool = AtomicBool::new(false);

    fn deadline() -> Duration {
        Duration::from_millis(super::DEADLINE_MS.load(Relaxed))
    }

    pub(crate) struct Stream {
        descriptor: RawFd,
        _owned: Option<File>,
    }

    impl Stream {
        pub fn stderr() -> Self {
            Self { descriptor: libc::STDERR_FILENO, _owned: None }
        }

        /// A descriptor that the user has named as an output. It is not closed.
        pub fn of_descriptor(descriptor: RawFd) -> io::Result<Self> {
            Ok(Self { descriptor, _owned: None })
        }

        /// Opens a named pipe or a device. It waits until the deadline for a pipe to have a reader.
        pub fn open(path: &Path) -> io::Result<Self> {
            let began = Instant::now();
            let flags = libc::O_NONBLOCK | libc::O_NOCTTY;
            loop {
                match File::options().write(true).custom_flags(flags).open(path) {
                    Ok(file) => {
                        return Ok(Self { descriptor: file.as_raw_fd(), _owned: Some(file) });
                    }
                    Err(error) if error.raw_os_error() != Some(libc::ENXIO) => return Err(error),
                    Err(_) if began.elapsed() >= deadline() => {
                        return Err(io::Error::other("it has no reader"));
                    }
                    Err(_) => std::thread::sleep(Duration::from_millis(5)),
                }
            }
        }

        /// Waits for room. A pipe whose reader has left is an error here, and so raises no SIGPIPE.
        fn await_room(&self, began: Instant) -> io::Result<()> {
            let is_stderr = self.descriptor == libc::STDERR_FILENO;
            let is_stalled = is_stderr && IS_STDERR_STALLED.load(Relaxed);
            let left = deadline().saturating_sub(began.elapsed());
            let millis = if is_stalled { 0 } else { left.as_millis().min(i32::MAX as u128) as i32 };
            let mut poll = libc::pollfd { fd: self.descriptor, events: libc::POLLOUT, revents: 0 };
            // SAFETY: the pointer and the count describe `poll`.
            let ready = unsafe { libc::poll(&mut poll, 1, millis) };
            if is_stderr && ready >= 0 {
                IS_STDERR_STALLED.store(ready == 0, Relaxed);
            }
            match ready {
                ..0 => Err(io::Error::last_os_error()),
                0 => Err(ErrorKind::TimedOut.into()),
                _ if poll.revents & (libc::POLLERR | libc::POLLHUP) != 0 => {
                    Err(ErrorKind::BrokenPipe.into())
                }
                _ => Ok(()),
            }
        }

        fn write_some(&self, bytes: &[u8]) -> io::Result<usize> {
            // A pipe that has room takes this much without blocking.
            let len = bytes.len().min(libc::PIPE_BUF);
            // SAFETY: the pointer and the length describe a part of `bytes`.
            let written = unsafe { libc::write(self.descriptor, bytes.as_ptr().cast(), len) };
            usize::try_from(written).map_err(|_| io::Error::last_os_error())
        }
    }

    impl Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            let began = Instant::now();
            loop {
                let result = self.await_room(began).and_then(|()| self.write_some(bytes));
                match result.as_ref().map_err(io::Error::kind) {
                    Err(ErrorKind::Interrupted | ErrorKind::WouldBlock)
                        if began.elapsed() < deadline() => {}
                    Err(ErrorKind::Interrupted) => return Err(ErrorKind::TimedOut.into()),
                    _ => return result,
                }
            }
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
}

/// Here a write takes no lock either, but it may block.
#[cfg(not(unix))]
mod os {
    use std::fs::File;
    use std::io::{self, Write};
    use std::path::Path;

    /// It has no file if it is standard error.
    pub(crate) struct Stream(Option<File>);

    impl Stream {
        pub fn stderr() -> Self {
            Self(None)
        }

        pub fn of_descriptor(_: i32) -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub fn open(path: &Path) -> io::Result<Self> {
            File::options().write(true).open(path).map(|file| Self(Some(file)))
        }
    }

    impl Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.as_mut().map_or_else(|| write_stderr(bytes), |file| file.write(bytes))
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    #[cfg(not(windows))]
    fn write_stderr(bytes: &[u8]) -> io::Result<usize> {
        io::stderr().write(bytes)
    }

    #[cfg(windows)]
    fn write_stderr(bytes: &[u8]) -> io::Result<usize> {
        use std::io::IsTerminal;
        use std::os::windows::io::{AsHandle, AsRawHandle, RawHandle};

        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn WriteConsoleW(
                to: RawHandle,
                text: *const u16,
                len: u32,
                done: *mut u32,
                _: usize,
            ) -> i32;
        }

        // A console takes UTF-16, whatever its code page is.
        let stderr = io::stderr();
        if stderr.is_terminal() {
            let mut units = [0u16; 2048];
            let start = &bytes[..bytes.len().min(units.len())];
            let text = start.utf8_chunks().next().map_or("", |chunk| chunk.valid());
            let len =
                units.iter_mut().zip(text.encode_utf16()).map(|(to, unit)| *to = unit).count();
            // SAFETY: the pointer and the length describe a part of `units`.
            let is_written = unsafe {
                WriteConsoleW(stderr.as_raw_handle(), units.as_ptr(), len as u32, &mut 0, 0) != 0
            };
            if is_written && !text.is_empty() {
                return Ok(text.len());
            }
        }
        File::from(stderr.as_handle().try_clone_to_owned()?).write(bytes)
    }
}
