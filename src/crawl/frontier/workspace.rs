//! What every step of planning a round works with.

use std::path::Path;

use crate::io::progress::Monitor;
use crate::study::Study;

/// The links between a study's documents, and where to work on them.
pub struct Frontier<'a> {
    pub study: &'a Study,
    /// For nameless temporary files.
    pub folder: &'a Path,
    pub memory: u64,
    pub monitor: &'a Monitor,
}
