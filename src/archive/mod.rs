//! Web archives: how stable and reliable a URI has been, and how to get a dead one back.
//!
//! The measures and the two retrieval policies are those of AlSum, Nelson, Sanderson and Van de
//! Sompel, "Archival HTTP Redirection Retrieval Policies" (2013).

mod date;
mod remote;
pub mod rescue;
pub mod resolve;
pub mod stats;
mod surt;
mod trail;

pub use crate::formats::moment::Moment;
pub use remote::Archive;
