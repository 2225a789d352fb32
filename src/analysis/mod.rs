//! Numbers from a study: its named queries, and the statistics that SQL cannot express.
//!
//! Each number is defined by a file under `queries/`. To keep memory flat at any size, the named
//! queries run on a condensed copy of their input (see [`queries::QueryRoute`]); tests hold each of them
//! to what its plain SQL gives.

pub mod by_origin;
pub mod compare;
mod condensed;
mod distinct;
mod fold;
mod footer;
mod frames;
mod groups;
mod hosts;
pub mod interval;
mod overlap;
mod period;
pub mod power_law;
pub mod queries;
mod record;
mod results;
mod scan;
pub mod series;
mod snapshot;
pub mod sql;
mod steps;
mod unknown;

pub use period::{Period, dated_name};
pub use record::{Rate, ResultRow, ResultValue, frame, records, rounded};
pub use results::{Counts, DistinctSeeds, Results, SeedScope};
pub use snapshot::{Snapshot, layouts};
pub use steps::{Measure, STEPS, State};
pub use unknown::Unknown;
