//! The steps of one HTTP exchange: name look-up, address check, TCP, TLS and HTTP/1.
//!
//! Each step names its own failures from typed errors. None of them keeps time or is polite:
//! that is [`crate::crawl`]'s job.

pub mod address;
pub mod dns;
pub mod http;
pub mod tcp;
mod tidy;
pub mod tls;

use std::io;

use rustix::io::Errno;

use crate::failure::Problem;

/// Why a step did not succeed.
#[derive(Debug)]
pub enum Trouble {
    /// The other side's doing.
    Remote(Problem),
    /// This machine ran out of descriptors, ports or memory.
    Shortage(String),
    /// This machine lost a route that it had.
    RouteLost(String),
}

impl From<Problem> for Trouble {
    fn from(problem: Problem) -> Self {
        Self::Remote(problem)
    }
}

impl Trouble {
    /// The shortage that an error tells of, if it does.
    fn shortage(error: &io::Error) -> Option<Self> {
        let short = [
            Errno::MFILE,
            Errno::NFILE,
            Errno::NOBUFS,
            Errno::NOMEM,
            Errno::NOSPC,
            Errno::ADDRINUSE,
            Errno::ADDRNOTAVAIL,
        ];
        short.contains(&Errno::from_io_error(error)?).then(|| Self::Shortage(error.to_string()))
    }
}
