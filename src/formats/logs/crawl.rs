//! Heritrix's `crawl.log`, the like of it that warcprox writes, and both as JSON.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDateTime};
use serde::Deserialize;

use super::entry::{FailureCause, LogFormat, LoggedExchange, NotARequest};
use super::words::Words;
use crate::failure::Failure;

/// Words in the names and messages of Java's and Python's exceptions, in lower case. The first that is found decides.
const EXCEPTIONS: &[(&str, Failure)] = &[
    ("timeoutexception", Failure::Timeout),
    ("timeouterror", Failure::Timeout),
    ("timed_out", Failure::Timeout),
    ("unknownhost", Failure::DnsFailure),
    ("service_not_known", Failure::DnsFailure),
    ("name_resolution", Failure::DnsFailure),
    ("certificate_verify", Failure::TlsCertificate),
    ("certificateexception", Failure::TlsCertificate),
    ("le:ssl", Failure::TlsHandshake),
    ("[ssl", Failure::TlsHandshake),
    ("route_to_host", Failure::ConnectUnreachable),
    ("noroutetohost", Failure::ConnectUnreachable),
    ("connectexception", Failure::ConnectRefused),
    ("connection_refused", Failure::ConnectRefused),
    ("nohttpresponse", Failure::ConnectionClosed),
    ("socketexception", Failure::ConnectionClosed),
    ("connection_reset", Failure::ConnectionClosed),
];

/// The fields of a line, under the names that the JSON logs give them.
#[derive(Default, Deserialize)]
struct CrawlLine<'a> {
    #[serde(borrow)]
    timestamp: Cow<'a, str>,
    status_code: i32,
    content_length: Option<i64>,
    #[serde(borrow)]
    url: Cow<'a, str>,
    hop_path: Option<Cow<'a, str>>,
    via: Option<Cow<'a, str>>,
    #[serde(alias = "content_type")]
    mimetype: Option<Cow<'a, str>>,
    start_time_plus_duration: Option<Cow<'a, str>>,
    annotations: Option<Cow<'a, str>>,
    /// Only warcprox gives this and the next.
    http_method: Option<Cow<'a, str>>,
    exception: Option<String>,
}

/// The JSON object that ends a line of warcprox.
#[derive(Default, Deserialize)]
struct Extra {
    method: Option<String>,
    exception: Option<String>,
}

/// `time code size URI path referrer type thread start+ms digest source annotations JSON`
pub(super) fn text(line: &str) -> Option<LoggedExchange<'_>> {
    let mut words = Words(line);
    let mut fields = CrawlLine {
        timestamp: words.word()?.into(),
        status_code: words.word()?.parse().ok()?,
        content_length: words.size()?.map(|size| size as i64),
        url: words.word()?.into(),
        hop_path: Some(words.word()?.into()),
        via: Some(words.word()?.into()),
        mimetype: Some(words.word()?.into()),
        ..CrawlLine::default()
    };
    let thread = words.word().filter(|thread| *thread == "-" || thread.starts_with('#'))?;
    fields.start_time_plus_duration = Some(words.word()?.into());
    let (rest, extra) = words.0.split_at(words.0.find(" {\"").unwrap_or(words.0.len()));
    // Old versions have no field for the source, and a source may hold spaces.
    fields.annotations = rest.split_ascii_whitespace().next_back().map(Cow::from);
    if thread == "-" {
        let extra: Extra = serde_json::from_str(extra).unwrap_or_default();
        fields.http_method = Some(extra.method.map_or("GET".into(), Cow::from));
        fields.exception = extra.exception;
    }
    fields.into_entry()
}

/// One JSON object, as both programs send them to a message queue.
pub(super) fn json(line: &str) -> Option<LoggedExchange<'_>> {
    serde_json::from_str::<CrawlLine>(line).ok()?.into_entry()
}

impl<'a> CrawlLine<'a> {
    fn into_entry(self) -> Option<LoggedExchange<'a>> {
        let path = self.hop_path.as_deref().unwrap_or_default();
        let annotations = self.annotations.as_deref().unwrap_or_default();
        let duration = self.start_time_plus_duration.as_deref().and_then(|text| text.rsplit_once('+'));
        let mut entry = LoggedExchange {
            format: if self.http_method.is_some() { LogFormat::Warcprox } else { LogFormat::Heritrix },
            url: self.url,
            logged_at: time(&self.timestamp)?,
            duration_ms: duration.and_then(|(_, duration)| duration.parse().ok()),
            media_type: self.mimetype.filter(|media_type| media_type.contains('/')).unwrap_or_default(),
            redirected_from: self.via.filter(|_| path.ends_with('R')),
            ..LoggedExchange::default()
        };
        if let status @ 100..1000 = self.status_code {
            entry.status = Some(status as u16);
            entry.bytes = self.content_length.and_then(|size| size.try_into().ok());
            let cuts = [("timeTrunc", Failure::Timeout), ("lenTrunc", Failure::TooLarge)];
            if let Some((word, failure)) = cuts.into_iter().find(|cut| status == 200 && annotations.contains(cut.0)) {
                entry.failure = Some(failure);
                entry.detail = word.into();
            }
        } else {
            let (failure, cause) = failure(self.status_code, self.exception.as_deref().unwrap_or(annotations));
            entry.failure = Some(failure);
            entry.cause = cause;
            entry.detail = self.status_code.to_string().into();
        }
        // S is a form that Heritrix sent. X is a URL from a script, and I one such as /favicon.ico.
        let method = if path.ends_with('S') { "POST" } else { self.http_method.as_deref().unwrap_or("GET") };
        let is_guess = path.trim_end_matches('R').ends_with(['X', 'I']);
        entry.not_a_request = NotARequest::of(method, entry.status).or(is_guess.then_some(NotARequest::GuessedUrl));
        Some(entry)
    }
}

/// Early versions write seventeen digits.
fn time(word: &str) -> Option<i64> {
    let time = match word.len() {
        17 => NaiveDateTime::parse_from_str(word, "%Y%m%d%H%M%S%3f").ok()?.and_utc(),
        _ => DateTime::parse_from_rfc3339(word).ok()?.to_utc(),
    };
    Some(time.timestamp_millis())
}

/// The failure that a code below 100 stands for. `notes` may name the exception behind it.
fn failure(code: i32, notes: &str) -> (Failure, FailureCause) {
    if matches!(code, -2 | -3 | -8) {
        let notes = notes.to_ascii_lowercase().replace(' ', "_");
        if let Some(&(_, failure)) = EXCEPTIONS.iter().find(|(word, _)| notes.contains(word)) {
            return (failure, FailureCause::Named);
        }
    }
    match code {
        -1 | -6 => (Failure::DnsFailure, FailureCause::Named),
        -2 => (Failure::ConnectUnreachable, FailureCause::MayBeTimeout),
        -3 => (Failure::ConnectionClosed, FailureCause::Named),
        -4 => (Failure::Timeout, FailureCause::Named),
        -8 | -404 => (Failure::ConnectionClosed, FailureCause::MayBeTimeout),
        -61 => (Failure::ConnectUnreachable, FailureCause::RobotsFailed),
        -9998 => (Failure::RobotsDenied, FailureCause::Named),
        _ => (Failure::NotScheduled, FailureCause::Named),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_that_ends_in_r_names_the_redirect() {
        for time in ["1970-01-01T00:00:01.500Z", "19700101000001500"] {
            let line =
                format!("{time} 200 9 http://a.test/b LR http://a.test/a text/html #01 19700101000001400+40 - - -");
            let entry = text(&line).unwrap();
            assert_eq!((entry.logged_at, entry.duration_ms, entry.status), (1500, Some(40), Some(200)));
            assert_eq!(entry.redirected_from.unwrap(), "http://a.test/a");
        }
    }

    #[test]
    fn codes_below_100_are_never_a_status() {
        let cases = [(-6, Failure::DnsFailure), (-9998, Failure::RobotsDenied), (-5003, Failure::NotScheduled)];
        for (code, failure) in cases {
            let line = format!("1970-01-01T00:00:01.500Z {code} - http://a.test/ - - unknown #01 - - - 3t");
            let entry = text(&line).unwrap();
            assert_eq!((entry.status, entry.failure, &*entry.media_type), (None, Some(failure), ""));
        }
    }
}
