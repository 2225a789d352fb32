//! Numbers from a study: its named queries, and the statistics that SQL cannot express.
//!
//! Each number is defined by a file under `queries/`. To keep memory flat at any size, the named
//! queries run on a condensed copy of their input (see `QueryRoute`); tests hold each of them
//! to what its plain SQL gives.

pub(crate) mod by_origin;
pub(crate) mod compare;
mod condensed;
#[cfg(test)]
mod coverage;
mod distinct;
mod fold;
mod footer;
mod frames;
mod groups;
mod hosts;
pub(crate) mod interval;
mod overlap;
mod period;
pub(crate) mod power_law;
#[doc(hidden)]
pub mod queries;
mod record;
mod results;
mod scan;
pub(crate) mod series;
mod snapshot;
#[doc(hidden)]
pub mod sql;
mod steps;
mod unknown;

pub(crate) use period::{Period, dated_name};
pub(crate) use record::{Rate, frame, rounded};
pub use record::{ResultRow, ResultValue, records};
pub(crate) use results::{Results, SeedScope};
pub use snapshot::Snapshot;
#[doc(hidden)]
pub use snapshot::layouts;
pub(crate) use steps::{Measure, STEPS, State};
pub(crate) use unknown::Unknown;
