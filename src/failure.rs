//! The closed list of what can go wrong with an IRI.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumIter, EnumString, IntoStaticStr};

/// How the attempt to fetch an IRI ended.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Hash, IntoStaticStr, EnumString, Display, Serialize, Deserialize,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// A final HTTP status came back.
    #[default]
    Answered,
    /// The remote side gave no complete answer.
    Failed,
    /// A rule of ours stopped it.
    Skipped,
}

/// The exact name of a failure. A fault of this machine is never one. `docs/crawling.md` defines each.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Hash, IntoStaticStr, EnumString, EnumIter, Display, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Failure {
    DnsNxdomain,
    DnsNoAddress,
    DnsFailure,
    ConnectRefused,
    ConnectUnreachable,
    Timeout,
    ConnectionClosed,
    InvalidRedirect,
    TlsCertificate,
    TlsHandshake,
    HttpMalformed,
    BadEncoding,
    RobotsServerError,
    DomainTooSlow,
    TooManyFailures,
    PrivateAddress,
    TooLarge,
    RobotsDenied,
    RobotsUnavailable,
    CrawlDelay,
    NotScheduled,
    BlockedPort,
    NoRoute,
    RedirectLoop,
    TooManyRedirects,
    RedirectWithoutLocation,
    RetryAfterTooLong,
}

impl Failure {
    /// The outcome of an IRI that ends in this failure.
    pub fn outcome(self) -> Outcome {
        self.classify().0
    }

    /// The class under which the long-tail paper counts it; none if a status came back.
    pub fn exception_class(self) -> Option<&'static str> {
        self.classify().1
    }

    fn classify(self) -> (Outcome, Option<&'static str>) {
        use Failure::*;
        use Outcome::{Answered, Failed, Skipped};
        match self {
            DnsNxdomain | DnsNoAddress | DnsFailure | ConnectRefused | ConnectUnreachable => {
                (Failed, Some("ConnectException"))
            }
            Timeout => (Failed, Some("RequestTimeout")),
            ConnectionClosed => (Failed, Some("IOException")),
            InvalidRedirect => (Failed, Some("InvalidRedirectIRI")),
            TlsCertificate | TlsHandshake | HttpMalformed | BadEncoding | RobotsServerError => (Failed, Some("Other")),
            DomainTooSlow | TooManyFailures => (Skipped, Some("UnreliableDomain")),
            PrivateAddress => (Skipped, Some("PrivateIPSkipped")),
            TooLarge => (Skipped, Some("MaxResourceSize")),
            RobotsDenied | RobotsUnavailable | CrawlDelay => (Skipped, Some("Robots")),
            NotScheduled | BlockedPort | NoRoute => (Skipped, Some("NotScheduled")),
            RedirectLoop | TooManyRedirects | RedirectWithoutLocation | RetryAfterTooLong => (Answered, None),
        }
    }

    /// This failure as it was met in one phase.
    pub fn at(self, phase: Phase, detail: impl ToString) -> FailureDetails {
        FailureDetails { failure: self, phase, detail: detail.to_string() }
    }
}

/// The step of a fetch in which a failure arose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, IntoStaticStr, EnumString, Display, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Schedule,
    Robots,
    Dns,
    Address,
    Connect,
    Tls,
    Request,
    Body,
    Decode,
    Redirect,
}

/// A failure, where it arose, and a description for people.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{failure} ({detail})")]
pub struct FailureDetails {
    pub failure: Failure,
    pub phase: Phase,
    pub detail: String,
}
