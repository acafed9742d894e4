//! Counts of what went wrong while recording, so that no limit drops anything in silence.

/// A kind of trouble. The binary form numbers the kinds in this order, so a new kind goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Incident {
    /// A scope was closed by an outer scope: its guard was forgotten or dropped out of order.
    MisorderedGuards,
    /// An update of a gauge or counter was dropped, because there were too many names.
    DroppedValues,
    /// A metadata entry was dropped, because there was too much.
    DroppedMetadata,
    /// The clock stepped, so scopes that were open then may have lost time.
    ClockSteps,
    /// A connection sent something that is no report of this version.
    DroppedConnections,
}

impl Incident {
    pub const ALL: [Self; 5] = [
        Self::MisorderedGuards,
        Self::DroppedValues,
        Self::DroppedMetadata,
        Self::ClockSteps,
        Self::DroppedConnections,
    ];
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Incidents([u64; Incident::ALL.len()]);

impl Incidents {
    pub fn get(&self, kind: Incident) -> u64 {
        self.0[kind as usize]
    }

    pub fn note(&mut self, kind: Incident, count: u64) {
        self.0[kind as usize] = self.get(kind).saturating_add(count);
    }

    pub fn add(&mut self, other: &Self) {
        for kind in Incident::ALL {
            self.note(kind, other.get(kind));
        }
    }
}
