//! What is worked out from the history, apart from the findings.

pub(crate) mod curves;
pub(crate) mod open_scopes;
pub(crate) mod stretch;
