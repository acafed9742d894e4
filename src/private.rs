//! What the macro, the command and bindings for other languages need. This module is outside the
//! promise of stability, since all of them pin this crate's exact version.

pub use std::any::type_name_of_val;

#[cfg(all(feature = "ipc", feature = "why", any(unix, windows)))]
pub use crate::live::viewer;
#[cfg(feature = "why")]
pub use crate::record::store::{begin_history, tick};
pub use crate::record::{CallSite, TypeOf, claim_root, enter, enter_sampled, flags, timed_future};
pub use crate::record::{
    DetachedScope, Resumable, enter_literal, literal_site, named_site, timed_in_place,
};
pub use crate::sys::clock::FakeClock;
#[cfg(all(feature = "ipc", any(unix, windows)))]
pub use crate::{ipc::decode_reports, lifecycle::run};
