//! Readers of other people's file formats. No stage's logic lives here.

pub mod capture;
pub mod cdx;
pub mod digest;
pub mod lists;
pub mod moment;
pub mod rdf_files;
pub mod skipped;
pub mod timemap;
pub mod warc;
pub mod wiki;

/// The user field of the Squid logs that ldhealth writes. In those, the statuses 497 to 499 came from the server.
pub const SQUID_USER: &str = "ldhealth";
