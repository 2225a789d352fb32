//! The closed lists of verdicts and of their reasons.

use serde::Serialize;
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

use crate::failure::{Failure, Outcome};

/// What became of a link.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    Hash,
    IntoStaticStr,
    EnumString,
    EnumIter,
    Display,
    Serialize,
    serde::Deserialize,
)]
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
        Reason::of_answer(status, failure).verdict()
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

/// The evidence for a verdict. Each reason belongs to one verdict.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, IntoStaticStr, EnumString, EnumIter, Display)]
#[strum(serialize_all = "snake_case")]
pub enum Reason {
    DescribesItself,
    UnlikeControl,
    Success,
    NotModified,
    PermanentRedirect,
    SameAsControl,
    SentHome,
    SentToErrorPage,
    SaysNotFound,
    ParkingService,
    SaysParked,
    NotFoundStatus,
    NoSuchHost,
    ServerError,
    ClientError,
    BadRedirect,
    NoAnswer,
    Refused,
    RateLimited,
    Challenge,
    SignIn,
    Consent,
    Skipped,
    ScriptShell,
    TargetUnknown,
}

impl Reason {
    /// The reason that follows from the final status and the failure alone.
    pub fn of_answer(status: Option<i32>, failure: Option<Failure>) -> Self {
        use Failure::{DnsNoAddress, DnsNxdomain, InvalidRedirect, RobotsServerError};
        match (status, failure) {
            (Some(429), _) => Self::RateLimited,
            (Some(401 | 403 | 407 | 451 | 999), _) => Self::Refused,
            (_, Some(failure)) if failure.outcome() == Outcome::Skipped => Self::Skipped,
            (Some(404 | 410), _) => Self::NotFoundStatus,
            (_, Some(DnsNxdomain | DnsNoAddress)) => Self::NoSuchHost,
            (Some(200..=299), None) => Self::Success,
            (Some(400..=499), _) => Self::ClientError,
            (Some(200..=399), _) | (_, Some(InvalidRedirect)) => Self::BadRedirect,
            (Some(_), _) | (_, Some(RobotsServerError)) => Self::ServerError,
            (None, Some(_)) => Self::NoAnswer,
            (None, None) => Self::Skipped,
        }
    }

    /// The verdict that this is a reason for.
    pub fn verdict(self) -> Verdict {
        self.entry().0
    }

    /// A clause that explains it to people.
    pub fn explanation(self) -> &'static str {
        self.entry().1
    }

    fn entry(self) -> (Verdict, &'static str) {
        use Verdict::*;
        match self {
            Self::DescribesItself => (Alive, "the document names the IRI, any fragment aside"),
            Self::UnlikeControl => (Alive, "a name that cannot exist gets another answer"),
            Self::Success => (Alive, "the answer is a success, and nothing speaks against it"),
            Self::NotModified => (Alive, "a log says that it had not changed"),
            Self::PermanentRedirect => (Moved, "it works, by way of a permanent redirect"),
            Self::SameAsControl => (Soft404, "a name that cannot exist gets the same answer"),
            Self::SentHome => (Soft404, "it is sent to its site's home page"),
            Self::SentToErrorPage => (Soft404, "it is sent to an error page"),
            Self::SaysNotFound => (Soft404, "the page says that it was not found"),
            Self::ParkingService => (Parked, "a parking service or a seller of domains answers for it"),
            Self::SaysParked => (Parked, "the page says that the domain is for sale, expired or parked"),
            Self::NotFoundStatus => (Gone, "the status is 404 or 410"),
            Self::NoSuchHost => (Gone, "the host name does not exist, or has no address"),
            Self::ServerError => (Broken, "the server reports an error of its own"),
            Self::ClientError => (Broken, "the server rejects the request"),
            Self::BadRedirect => (Broken, "its redirects lead nowhere"),
            Self::NoAnswer => (Broken, "no complete answer came"),
            Self::Refused => (Blocked, "the server refuses access"),
            Self::RateLimited => (Blocked, "the server keeps asking to slow down"),
            Self::Challenge => (Blocked, "a page tests whether the client is a person"),
            Self::SignIn => (Blocked, "it is sent to a sign-in page"),
            Self::Consent => (Blocked, "it is sent to a consent page"),
            Self::Skipped => (Unknown, "a rule of ours stopped the request"),
            Self::ScriptShell => (Unknown, "the page is empty until a script fills it"),
            Self::TargetUnknown => (Unknown, "a log has its redirect, but not where that led"),
        }
    }
}
