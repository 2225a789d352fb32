//! Whether a link still works. These are pure judgements: the caller brings all the evidence.

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::failure::{Failure, Outcome};

/// What became of a link.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, IntoStaticStr, EnumString, EnumIter, Display, Serialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    /// It leads to a real page or document.
    Alive,
    /// It works, by way of permanent redirects to another IRI.
    Moved,
    /// The server answers with success, but the page is not there.
    #[strum(serialize = "soft_404")]
    #[serde(rename = "soft_404")]
    Soft404,
    /// The domain is for sale, expired or held by a parking service.
    Parked,
    /// The server or the DNS says that it does not exist.
    Gone,
    /// The remote side fails in another way.
    Broken,
    /// A wall hides whether it works.
    Blocked,
    /// It was not asked for, or the answer tells nothing.
    #[default]
    Unknown,
}

impl Verdict {
    /// The verdict that follows from the final status and the failure alone.
    pub fn of_answer(status: Option<i32>, failure: Option<Failure>) -> Self {
        match (status, failure) {
            (Some(401 | 403 | 407 | 429 | 451 | 999), _) => Self::Blocked,
            (_, Some(failure)) if failure.outcome() == Outcome::Skipped => Self::Unknown,
            (Some(404 | 410), _) | (_, Some(Failure::DnsNxdomain | Failure::DnsNoAddress)) => Self::Gone,
            (Some(200..=299), None) => Self::Alive,
            (None, None) => Self::Unknown,
            _ => Self::Broken,
        }
    }

    /// Whether the link works.
    pub fn is_working(self) -> bool {
        matches!(self, Self::Alive | Self::Moved)
    }

    /// Whether the link is known not to work. A blocked or unknown one is neither working nor rotten.
    pub fn is_rotten(self) -> bool {
        matches!(self, Self::Soft404 | Self::Parked | Self::Gone | Self::Broken)
    }
}
