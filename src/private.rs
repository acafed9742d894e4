//! What the macro and the command need. This module is outside the promise of stability, since both
//! of them pin this crate's exact version.

pub use std::any::type_name_of_val;

pub use crate::record::{CallSite, TypeOf, claim_root, enter, enter_sampled, flags, timed_future};
pub use crate::sys::clock::FakeClock;
#[cfg(feature = "ipc")]
pub use crate::{ipc::decode_reports, lifecycle::run};
