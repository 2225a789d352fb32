//! A running archive, asked through the crawler's guarded and polite client.
//!
//! Whatever might mean that the archive is down or misnamed is an error, and never "not archived".

mod client;
mod endpoint;
mod list;
mod replay;

pub use client::Archive;
pub(super) use client::RateLimited;
pub(super) use replay::{Playback, ReplayedCapture};
