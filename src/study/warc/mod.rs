//! Payloads, as WARC.

mod record;
pub mod write;

pub use super::layout::PAYLOADS as FOLDER;
pub use write::Place;
