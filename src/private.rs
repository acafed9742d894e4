//! What the macro and the command need. It is outside the promise of stability: both pin this
//! crate's exact version.

pub use crate::format::Format;
pub use crate::format::atomic::write_file;
pub use crate::format::view::{Sort, View};
