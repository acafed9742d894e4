//! Marks in the timeline.

use super::link;
use super::process::may_record;
use super::thread::flight_recorder;

/// Puts an instant in the timeline. However long the run, the second before it and the second after it
/// are kept, from all threads and workers.
///
/// It does nothing unless the recording has a `.pftrace` output. A name is cut after 112 bytes. With
/// more than 32 marks, the most frequent name loses its oldest stretch first.
///
/// ```
/// let loss = f64::NAN;
/// if loss.is_nan() {
///     timertree::mark("loss is NaN");
/// }
/// ```
#[inline]
pub fn mark(name: impl AsRef<str>) {
    if let Some(leader) = link::known_leader() {
        leader.mark(name.as_ref());
    } else if may_record() && flight_recorder::is_on() {
        flight_recorder::note_mark(name.as_ref());
    }
}
