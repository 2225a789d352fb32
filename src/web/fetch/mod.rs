//! The steps of one HTTP exchange: name look-up, address check, TCP, TLS and HTTP/1.
//!
//! Each step names its own failures from typed errors. None of them keeps time or is polite:
//! that is [`crate::web::client`]'s job.

pub(crate) mod address;
pub(crate) mod dns;
mod error;
pub(crate) mod http;
mod lenient;
pub(crate) mod tcp;
pub(crate) mod tls;
pub(crate) mod trust;

pub(crate) use error::WireError;
