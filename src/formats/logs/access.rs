//! Access logs: Squid's native and common formats, and the two like them that LDSpider has written.

use chrono::DateTime;

use super::entry::{LogFormat, LoggedExchange, NotARequest};
use super::words::Words;
use crate::failure::Failure;

/// The user field of the Squid logs that ldhealth writes. No query is cut in those.
pub const SQUID_USER: &str = "ldhealth";

/// `time elapsed client result/status bytes method URL user hierarchy/peer type`
#[inline]
pub(super) fn native(line: &str) -> Option<LoggedExchange<'_>> {
    let mut words = Words(line);
    let time = words.word()?;
    let logged_at = epoch_time(time)?;
    let duration_ms = words.word()?.parse::<i64>().ok()?.try_into().ok();
    words.word()?;
    // LDSpider takes the result from a response header, so it may hold spaces and slashes.
    let (result, code) = std::iter::from_fn(|| words.word()).find_map(result_and_code)?;
    let bytes = words.size()?;
    let method = words.word()?;
    let url = words.word()?;
    let user = words.word()?;
    let peer = words.word()?;
    let peer = &peer[peer.bytes().position(|byte| byte == b'/')? + 1..];
    let media_type = words.word()?;
    let mut entry = LoggedExchange {
        url: url.into(),
        logged_at,
        duration_ms,
        bytes,
        media_type: if matches!(media_type, "-" | "null") { "" } else { media_type }.into(),
        ip: if crate::iri::address(peer).is_some() { peer } else { "" },
        ..LoggedExchange::default()
    };
    // Only Squid writes fractions of a second.
    if time.contains('.') {
        squid_answer(&mut entry, method, result, code)?;
    } else {
        ldspider_answer(&mut entry, method, code)?;
    }
    entry.not_a_request.take_if(|reason| *reason == NotARequest::CutQuery && user == SQUID_USER);
    Some(entry)
}

/// `client - - [time] "method URL" status bytes`. Squid adds a protocol after the URL, and its result at the end.
pub(super) fn common(line: &str) -> Option<LoggedExchange<'_>> {
    let (before, rest) = line.split_once("] \"")?;
    let logged_at = DateTime::parse_from_str(before.rsplit_once('[')?.1, "%d/%b/%Y:%H:%M:%S %z").ok()?;
    let (request, rest) = rest.split_once("\" ")?;
    let mut request = Words(request);
    let method = request.word()?;
    let url = request.word()?.into();
    let mut words = Words(rest);
    let code = words.word()?.parse().ok()?;
    let mut entry = LoggedExchange {
        url,
        logged_at: logged_at.timestamp_millis(),
        bytes: words.size()?,
        ..LoggedExchange::default()
    };
    if request.word().is_some() {
        let last = words.0.split_ascii_whitespace().next_back().unwrap_or_default();
        squid_answer(&mut entry, method, last.split(':').next().unwrap_or_default(), code)?;
    } else {
        ldspider_answer(&mut entry, method, code)?;
    }
    Some(entry)
}

#[inline]
fn squid_answer<'a>(entry: &mut LoggedExchange<'a>, method: &str, result: &'a str, code: u16) -> Option<()> {
    entry.status = match code {
        0 => None,
        100..1000 => Some(code),
        _ => return None,
    };
    // With these results Squid asked no server. Its 5xx after NONE tells of a server that it could not reach.
    let is_refusal = result.contains("DENIED")
        || result.starts_with("TCP_REDIRECT")
        || ((result.starts_with("NONE") || result.starts_with("TAG_NONE")) && (100..500).contains(&code));
    // Unless it is told otherwise, Squid logs a URL only up to its `?`.
    let is_cut = entry.url.strip_suffix('?').is_some_and(|rest| !rest.contains('?'));
    entry.not_a_request = NotARequest::of(method, entry.status)
        .or(is_refusal.then_some(NotARequest::ProxyRefusal))
        .or(is_cut.then_some(NotARequest::CutQuery));
    entry.failure = match code {
        // Another cache asked whether Squid has the URL.
        0 if result.starts_with("UDP_") => None,
        0 | 200 if result.ends_with("TIMEDOUT") => Some(Failure::Timeout),
        0 => Some(Failure::ConnectionClosed),
        _ => None,
    };
    if entry.failure.is_some() {
        entry.detail = result.into();
    }
    Some(())
}

/// LDSpider invents three statuses for its own decisions.
#[inline]
fn ldspider_answer(entry: &mut LoggedExchange, method: &str, code: u16) -> Option<()> {
    entry.format = LogFormat::Ldspider;
    match code {
        0 => (entry.failure, entry.detail) = (Some(Failure::ConnectionClosed), "000".into()),
        497 => (entry.failure, entry.detail) = (Some(Failure::NotScheduled), "497".into()),
        498 => (entry.failure, entry.detail) = (Some(Failure::RobotsDenied), "498".into()),
        499 => entry.status = Some(200),
        100..1000 => entry.status = Some(code),
        _ => return None,
    }
    entry.not_a_request = NotARequest::of(method, entry.status);
    Some(())
}

#[inline]
fn result_and_code(word: &str) -> Option<(&str, u16)> {
    let (result, code) = word.split_at_checked(word.len().checked_sub("/200".len())?)?;
    Some((result, code.strip_prefix('/')?.parse().ok()?))
}

/// Reads seconds since 1970, with or without a fraction, as milliseconds.
#[inline]
fn epoch_time(word: &str) -> Option<i64> {
    let (seconds, fraction) = word.split_at(word.bytes().position(|byte| byte == b'.').unwrap_or(word.len()));
    let mut millis = i64::from(seconds.parse::<u32>().ok()?) * 1000;
    for (digit, unit) in fraction.bytes().skip(1).zip([100, 10, 1]) {
        millis += i64::from(char::from(digit).to_digit(10)?) * unit;
    }
    Some(millis)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squid_logs_fractions_of_a_second() {
        let line =
            "1393632000.25    153 10.0.0.1 TCP_MISS/200 512 GET http://a.test/ - HIER_DIRECT/192.0.2.1 text/turtle";
        let entry = native(line).unwrap();
        assert_eq!((entry.format, entry.logged_at), (LogFormat::Squid, 1_393_632_000_250));
        assert_eq!((entry.status, entry.bytes, entry.ip), (Some(200), Some(512), "192.0.2.1"));
    }

    #[test]
    fn ldspiders_result_word_may_come_from_the_server() {
        for result in ["TCP_HIT, MISS", "TCP_a/b", "TCP_é", "TCP_DENIED", ""] {
            let line = format!("1393632000 1 127.0.0.1 {result}/499 -1 GET http://a.test/ - NONE/- null");
            let entry = native(&line).unwrap();
            assert_eq!((entry.status, entry.bytes, entry.not_a_request), (Some(200), None, None), "{result}");
        }
    }

    #[test]
    fn our_own_logs_invent_no_status_and_cut_no_query() {
        let entry = native("1.000 1 - TCP_MISS/498 1 GET http://a.test/? ldhealth HIER_NONE/- -").unwrap();
        assert_eq!((entry.status, entry.failure, entry.not_a_request), (Some(498), None, None));
    }

    #[test]
    fn a_protocol_tells_squids_common_log_from_ldspiders() {
        for (protocol, status) in [("", None), (" HTTP/1.1", Some(497))] {
            let line = format!("127.0.0.1 - - [01/Jan/1970:02:00:01 +0100] \"GET http://a.test/{protocol}\" 497 -1");
            let entry = common(&line).unwrap();
            assert_eq!((&*entry.url, entry.logged_at, entry.status), ("http://a.test/", 3_601_000, status));
        }
    }

    #[test]
    fn a_line_that_is_cut_before_its_last_field_is_unreadable() {
        let line = "1393632000 1 127.0.0.1 TCP_MISS/200 1 GET http://a.test/path - NONE/- ";
        assert!((0..=line.len()).all(|length| native(&line[..length]).is_none()));
    }
}
