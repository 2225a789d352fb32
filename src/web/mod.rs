//! Getting documents: one exchange, the polite client, the chain of one IRI, and replay from storage.

pub mod client;
pub mod dereference;
pub mod fetch;
pub mod replay;
