//! What one line of a log says.

use std::borrow::Cow;

use crate::failure::Failure;

/// The program that wrote a line.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum LogFormat {
    /// Squid, in its native or its common format.
    #[default]
    Squid,
    /// LDSpider, in either of its layouts.
    Ldspider,
    /// Heritrix, as text or JSON.
    Heritrix,
    /// warcprox, as text or JSON.
    Warcprox,
}

/// Why an exchange does not tell whether a link works.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::FromRepr, strum::EnumCount, strum::IntoStaticStr,
)]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum NotARequest {
    /// Its method was not GET.
    OtherMethod,
    /// It got a part of the body, with the status 206.
    PartialContent,
    /// The proxy answered by a rule of its own.
    ProxyRefusal,
    /// The log has cut the URL's query, so it may stand for many URLs.
    CutQuery,
    /// The crawler guessed the URL, which no page links to.
    GuessedUrl,
    /// It is a revisit that has no status, and whose original is missing.
    NoStatus,
}

/// One exchange. Text that the line does not give is empty.
#[derive(Debug, Default, PartialEq)]
pub struct LoggedExchange<'a> {
    /// The program that wrote the line.
    pub format: LogFormat,
    /// The URL, as the log wrote it.
    pub url: Cow<'a, str>,
    /// When the exchange ended, in milliseconds since 1970.
    pub logged_at: i64,
    /// How long it took.
    pub duration_ms: Option<u32>,
    /// The server's status.
    pub status: Option<u16>,
    /// What went wrong. With a status, it is what cut the body short.
    pub failure: Option<Failure>,
    /// How sure the failure is.
    pub cause: FailureCause,
    /// The log's own word or code for the failure.
    pub detail: Cow<'a, str>,
    /// The size of the response.
    pub bytes: Option<u64>,
    /// The Content-Type, as the log wrote it.
    pub media_type: Cow<'a, str>,
    /// The server's address.
    pub ip: &'a str,
    /// The URL that redirected here, if the line names one.
    pub redirected_from: Option<Cow<'a, str>>,
    /// Set unless the line is of a whole GET for a URL that someone linked to.
    pub not_a_request: Option<NotARequest>,
}

/// What a line tells of the cause of its failure.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum FailureCause {
    /// It names the cause.
    #[default]
    Named,
    /// It has a code that stands for timeouts as well.
    MayBeTimeout,
    /// The URL was not asked for, because its robots.txt failed. That one's line has the cause.
    RobotsFailed,
}

impl NotARequest {
    /// The reason that follows from an exchange's method and status, if any.
    #[inline]
    pub fn of(method: &str, status: Option<u16>) -> Option<Self> {
        if method.eq_ignore_ascii_case("GET") {
            (status == Some(206)).then_some(Self::PartialContent)
        } else {
            Some(Self::OtherMethod)
        }
    }
}
