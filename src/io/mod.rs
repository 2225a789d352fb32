//! What every stage needs of the machine: files, data that exceeds memory, jobs, progress and signals.

pub mod input;
pub mod jobs;
pub mod output;
pub mod progress;
pub mod signals;
pub mod spill;
mod terminal;
pub mod texts;
pub mod threads;
pub mod units;
