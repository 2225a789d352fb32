//! Follows each IRI through many studies of the same seeds.
//!
//! The rows of all studies are spilled by host, and then read back one IRI at a time. Memory holds one IRI's
//! history, and counts of the kinds of host. Only the names of hosts that went down are kept.

mod counts;
mod dated;
mod history;
mod history_file;
mod outages;
mod pass;
pub mod survival;

pub use dated::DatedStudy;
pub use history::Fate;
pub use outages::Outage;
pub use pass::SeriesResults;
