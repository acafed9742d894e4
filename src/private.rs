//! What the macro and the command need. It is outside the promise of stability: both pin this
//! crate's exact version.

pub use std::any::type_name_of_val;

pub use crate::format::Format;
pub use crate::format::atomic::write_file;
pub use crate::format::load::{locate, read_json};
pub use crate::format::names::printable;
pub use crate::format::view::{Sort, View};
pub use crate::profile::combine::Combiner;
pub use crate::record::{TypeOf, claim_root, enter, enter_sampled, flags, timed_future};
pub use crate::sys::clock::FakeClock;
#[cfg(feature = "diff")]
pub use crate::{
    format::diff::{DiffFormat, DiffView},
    profile::diff::Gate,
};
#[cfg(feature = "ipc")]
pub use crate::{ipc::decode_reports, lifecycle::run};
