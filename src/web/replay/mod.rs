//! Stored responses and contexts, read again with no request to the live web.

pub mod documents;
mod study;
mod web;

pub use study::{rdf_options, stored_contexts};
pub use web::{Replay, ReplayState, ResponseSource, StoredReply};
