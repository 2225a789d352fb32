//! Payloads, as WARC.

pub mod write;

/// The study's folder of WARC files.
pub const FOLDER: &str = "warc";

/// Where a record lies in a study.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Place {
    pub file: std::sync::Arc<str>,
    pub offset: i64,
}
