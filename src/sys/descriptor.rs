//! Descriptors that the program may close behind our back.
//!
//! A daemon or a sandbox closes every descriptor that it does not know, and the numbers then go to its
//! own files. So each of ours is a socket, whose inode tells it from whatever has its number later.
//! It is checked before each use, and is never closed once the check has failed.

use std::io;

/// The error of any call on a descriptor that is no longer ours.
#[derive(Debug)]
pub(crate) struct Lost;

impl Lost {
    pub fn is_cause_of(error: &io::Error) -> bool {
        error.get_ref().is_some_and(|inner| inner.is::<Self>())
    }
}

impl std::fmt::Display for Lost {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the program has closed timertree's descriptors")
    }
}

impl std::error::Error for Lost {}

impl From<Lost> for io::Error {
    fn from(lost: Lost) -> Self {
        Self::other(lost)
    }
}

/// A value that owns one socket, and closes it when it is dropped.
pub(crate) struct Guarded<T> {
    /// `None` only in the drop.
    value: Option<T>,
    /// `None` for a handle that is no descriptor.
    claim: Option<os::Claim>,
}

impl<T> Guarded<T> {
    /// The child of a `fork` closes the descriptor, and must never drop the result.
    #[cfg(unix)]
    pub fn new(value: T, descriptor: std::os::fd::RawFd) -> Result<Self, Lost> {
        let Some(claim) = os::Claim::new(descriptor) else {
            std::mem::forget(value);
            return Err(Lost);
        };
        Ok(Self { value: Some(value), claim: Some(claim) })
    }

    /// For a Windows handle or a Mach port, which programs do not close wholesale.
    #[cfg_attr(all(unix, not(target_os = "macos")), expect(dead_code))]
    pub fn unchecked(value: T) -> Self {
        Self { value: Some(value), claim: None }
    }

    pub fn get(&self) -> Result<&T, Lost> {
        self.value.as_ref().filter(|_| self.is_ours()).ok_or(Lost)
    }

    pub fn into_inner(mut self) -> Result<T, Lost> {
        self.get()?;
        self.value.take().ok_or(Lost)
    }

    fn is_ours(&self) -> bool {
        self.claim.as_ref().is_none_or(os::Claim::holds)
    }
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        if self.value.is_some() && !self.is_ours() {
            std::mem::forget(self.value.take());
        }
    }
}

impl Guarded<socket2::Socket> {
    pub fn socket(socket: socket2::Socket) -> Result<Self, Lost> {
        #[cfg(unix)]
        {
            let descriptor = std::os::fd::AsRawFd::as_raw_fd(&socket);
            Self::new(socket, descriptor)
        }
        #[cfg(not(unix))]
        Ok(Self::unchecked(socket))
    }
}

#[cfg(unix)]
mod os {
    use std::os::fd::RawFd;
    use std::sync::atomic::Ordering::SeqCst;
    use std::sync::atomic::{AtomicU64, AtomicUsize};

    /// By descriptor, the identity of our socket there, or 0. A descriptor past the end stays open in
    /// a forked child, which only delays the end-of-file that its peer sees.
    static CLOSE_ON_FORK: [AtomicU64; 1 << 16] = [const { AtomicU64::new(0) }; 1 << 16];
    static HIGHEST: AtomicUsize = AtomicUsize::new(0);

    pub struct Claim {
        descriptor: RawFd,
        identity: u64,
    }

    impl Claim {
        pub fn new(descriptor: RawFd) -> Option<Self> {
            crate::sys::fork::on_fork_in_child(close_in_child);
            let identity = identity(descriptor)?;
            if let Some(entry) = CLOSE_ON_FORK.get(descriptor as usize) {
                HIGHEST.fetch_max(descriptor as usize, SeqCst);
                entry.store(identity, SeqCst);
            }
            Some(Self { descriptor, identity })
        }

        pub fn holds(&self) -> bool {
            identity(self.descriptor) == Some(self.identity)
        }
    }

    impl Drop for Claim {
        fn drop(&mut self) {
            if let Some(entry) = CLOSE_ON_FORK.get(self.descriptor as usize) {
                let _ = entry.compare_exchange(self.identity, 0, SeqCst, SeqCst);
            }
        }
    }

    /// A number other than 0 for the socket that `descriptor` refers to, if that is a socket.
    #[allow(clippy::unnecessary_cast, reason = "the type differs between systems")]
    fn identity(descriptor: RawFd) -> Option<u64> {
        // SAFETY: all zeros is a valid `stat`, and the call only fills it in.
        let (result, status) = unsafe {
            let mut status: libc::stat = std::mem::zeroed();
            (libc::fstat(descriptor, &mut status), status)
        };
        let is_socket = result == 0 && status.st_mode & libc::S_IFMT == libc::S_IFSOCK;
        is_socket.then_some((status.st_ino as u64) << 1 | 1)
    }

    extern "C" fn close_in_child() {
        for (descriptor, entry) in (0..).zip(&CLOSE_ON_FORK[..=HIGHEST.load(SeqCst)]) {
            let ours = entry.load(SeqCst);
            if ours != 0 && identity(descriptor) == Some(ours) {
                entry.store(0, SeqCst);
                // SAFETY: the socket is ours, and the child never uses its parent's tasks.
                unsafe { libc::close(descriptor) };
            }
        }
    }
}

#[cfg(not(unix))]
mod os {
    pub enum Claim {}

    impl Claim {
        pub fn holds(&self) -> bool {
            match *self {}
        }
    }
}
