//! What the macro and the command need. This module is outside the promise of stability, since both
//! of them pin this crate's exact version.

pub use std::any::type_name_of_val;

pub use crate::record::{CallSite, TypeOf, claim_root, enter, enter_sampled, flags, timed_future};
pub use crate::sys::clock::FakeClock;
#[cfg(feature = "ipc")]
pub use crate::{ipc::decode_reports, lifecycle::run};
pub use timertree_profile::data::combine::Combiner;
pub use timertree_profile::format::Format;
pub use timertree_profile::format::atomic::write_file;
pub use timertree_profile::format::load::{locate, read_json};
pub use timertree_profile::format::names::printable;
pub use timertree_profile::format::view::{Sort, View};
#[cfg(feature = "diff")]
pub use timertree_profile::{
    analysis::diff::Gate,
    format::diff::{DiffFormat, DiffView},
};
