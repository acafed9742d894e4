//! The only code that differs between platforms.

#![allow(unsafe_code)]

pub(crate) mod clock;
pub(crate) mod clock_choice;
#[cfg(feature = "why")]
pub(crate) mod cores;
#[cfg(feature = "why")]
pub(crate) mod cpu;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub(crate) mod cpu_use;
mod cpuid;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub(crate) mod descriptor;
pub(crate) mod env;
pub(crate) mod errno;
pub(crate) mod exit;
pub(crate) mod fork;
pub(crate) mod hints;
pub(crate) mod host;
pub(crate) mod load;
pub(crate) mod memory;
pub(crate) mod once;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub(crate) mod poll;
pub(crate) mod process;
pub(crate) mod rendezvous;
#[cfg(feature = "why")]
pub(crate) mod resident;
#[cfg_attr(not(feature = "ipc"), allow(dead_code, unused_imports, reason = "`run` needs the rest"))]
pub(crate) mod signals;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub(crate) mod socket;
#[cfg(feature = "tracing_0_1")]
pub(crate) mod spin;
pub(crate) mod stream;
pub(crate) mod thread;
#[cfg(all(target_os = "linux", not(miri)))]
mod vdso;
