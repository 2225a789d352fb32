//! From an IRI to its document, CDIRI and verdict: redirects, refreshes, links to RDF, validations and controls.
//!
//! It does no I/O of its own. A [`Web`] gives the responses, so a live crawl, `reparse`, `import` and an
//! archive all judge an IRI in the same way.

mod cache;
mod chain;
pub mod context;
mod controls;
mod ending;
mod judge;
mod page;
mod resolve;
mod route;
mod web;

pub(crate) use cache::SizedCache;
pub use chain::{Chain, Landing};
pub use controls::Controls;
pub use ending::Ending;
pub use judge::{Judge, MissingContextCounts, read_marks};
pub use page::{ParsedBody, read_document};
pub use resolve::{control_beside, dereference};
pub use web::{Miss, Web, WebReply};
