//! Name look-ups at the pace that the resolver bears, and the difference between its faults and a name's.

mod look_up;
mod probe;
mod query;

pub use look_up::Names;
pub use query::NameRequest;
