//! Numbers from a study: its named queries, and the statistics that SQL cannot express.
//!
//! Each number is defined by a file under `queries/`. To keep memory flat at any size, the named
//! queries run on a condensed copy of their input (see [`queries::Route`]); tests hold each of them
//! to what its plain SQL gives.

pub mod compare;
mod condensed;
mod fold;
mod frames;
mod hosts;
mod log_normal;
mod overlap;
pub mod power_law;
pub mod queries;
mod record;
mod results;
mod scan;
mod snapshot;
pub mod sql;
mod steps;
mod unknown;
mod zeta;

pub use record::{Rate, Record, Value, frame, records};
pub use results::{Counts, Results, Scope};
pub use snapshot::{Snapshot, layouts};
pub use steps::State;
pub use unknown::Unknown;
