//! Readers of other people's file formats. No stage's logic lives here.

pub mod capture;
pub mod cdx;
pub mod digest;
pub mod lists;
pub mod logs;
pub mod moment;
pub mod rdf_files;
pub mod skipped;
pub mod timemap;
pub mod wacz;
pub mod warc;
pub mod wiki;
