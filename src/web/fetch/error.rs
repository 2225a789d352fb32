//! Why a step of an exchange did not succeed, and whether the cause is the server or this machine.

use std::io;

use rustix::io::Errno;

use crate::failure::FailureDetails;

const SHORTAGES: [Errno; 7] =
    [Errno::MFILE, Errno::NFILE, Errno::NOBUFS, Errno::NOMEM, Errno::NOSPC, Errno::ADDRINUSE, Errno::ADDRNOTAVAIL];

/// Why a step did not succeed.
#[derive(Debug)]
pub enum WireError {
    /// A failure of the other side.
    Remote(FailureDetails),
    /// The server left out an intermediate certificate, which its own says can be fetched from `url`.
    MissingIssuer { url: String, problem: FailureDetails },
    /// This machine ran out of descriptors, ports or memory.
    Shortage(String),
    /// This machine lost a route that it had.
    RouteLost(String),
    /// A fault of this machine that waiting does not mend.
    Fatal(anyhow::Error),
}

impl From<FailureDetails> for WireError {
    fn from(problem: FailureDetails) -> Self {
        Self::Remote(problem)
    }
}

impl WireError {
    /// Whether an error says that this machine has run out of something.
    pub fn is_shortage(error: &io::Error) -> bool {
        Errno::from_io_error(error).is_some_and(|errno| SHORTAGES.contains(&errno))
    }

    /// The shortage that an error tells of, if it does.
    pub fn shortage(error: &io::Error) -> Option<Self> {
        Self::is_shortage(error).then(|| Self::Shortage(error.to_string()))
    }
}
