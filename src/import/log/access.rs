//! Access logs: Squid's native format, and the two layouts that LDSpider has written.

use chrono::DateTime;

use super::{Entry, Words, size};
use crate::failure::Failure;
use crate::formats::SQUID_USER;
use crate::import::format::Format;
use crate::import::visit::Visit;
use crate::study::table::Timestamp;

/// `time elapsed client result/status bytes method URL user hierarchy/peer type`
#[inline]
pub fn squid(line: &str) -> Option<Entry<'_>> {
    let mut words = Words(line);
    let time = words.short()?;
    let (logged_at, duration) = (epoch_time(time)?, words.short()?.parse::<i64>().ok()?);
    words.short()?;
    // LDSpider takes the result from a response header, so it may hold spaces and slashes.
    let (result, code) = std::iter::from_fn(|| words.short()).find_map(result_and_code)?;
    let (bytes, _method, url) = (size(words.short()?)?, words.short()?, words.long()?);
    let user = words.short()?;
    let peer = words.short()?.split_once('/')?.1;
    let media_type = words.short()?;
    let mut visit = Visit {
        url,
        logged_at,
        duration_ms: duration.try_into().ok(),
        bytes,
        media_type: if matches!(media_type, "-" | "null") { "" } else { media_type },
        ip: if crate::iri::address(peer).is_some() { peer } else { "" },
        ..Visit::default()
    };
    match code {
        0 if result.ends_with("TIMEDOUT") => (visit.failure, visit.detail) = (Some(Failure::Timeout), result),
        0 => (visit.failure, visit.detail) = (Some(Failure::ConnectionClosed), result),
        100.. if user == SQUID_USER => visit.status = Some(code),
        _ => set_code(&mut visit, code)?,
    }
    let format = if time.contains('.') { Format::Squid } else { Format::Ldspider };
    Some(Entry { format, visit, redirected_from: None })
}

/// `client - - [time] "method URL" status bytes`, with or without a protocol after the URL.
pub fn common(line: &str) -> Option<Entry<'_>> {
    let (time, rest) = line.split_once('[').and_then(|(_, rest)| rest.split_once("] \""))?;
    let logged_at = Timestamp(DateTime::parse_from_str(time, "%d/%b/%Y:%H:%M:%S %z").ok()?.timestamp_millis());
    let (request, rest) = rest.split_once("\" ")?;
    let url = request.split_ascii_whitespace().nth(1)?;
    let mut words = Words(rest);
    let code = words.short()?.parse().ok()?;
    let mut visit = Visit { url, logged_at, bytes: size(words.short()?)?, ..Visit::default() };
    set_code(&mut visit, code)?;
    Some(Entry { format: Format::Ldspider, visit, redirected_from: None })
}

/// LDSpider invents three statuses for its own decisions.
#[inline]
fn set_code(visit: &mut Visit, code: u16) -> Option<()> {
    match code {
        497 => (visit.failure, visit.detail) = (Some(Failure::NotScheduled), "497"),
        498 => (visit.failure, visit.detail) = (Some(Failure::RobotsDenied), "498"),
        499 => visit.status = Some(200),
        100..1000 => visit.status = Some(code),
        _ => return None,
    }
    Some(())
}

#[inline]
fn result_and_code(word: &str) -> Option<(&str, u16)> {
    let (result, code) = word.split_at_checked(word.len().checked_sub("/200".len())?)?;
    Some((result, code.strip_prefix('/')?.parse().ok()?))
}

/// Seconds since 1970, with or without a fraction.
#[inline]
fn epoch_time(word: &str) -> Option<Timestamp> {
    let (seconds, fraction) = word.split_at(word.bytes().position(|byte| byte == b'.').unwrap_or(word.len()));
    let mut millis = i64::from(seconds.parse::<u32>().ok()?) * 1000;
    for (digit, unit) in fraction.bytes().skip(1).zip([100, 10, 1]) {
        millis += i64::from(char::from(digit).to_digit(10)?) * unit;
    }
    Some(Timestamp(millis))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn squid_logs_the_end_of_an_exchange() {
        let line =
            "1393632000.25    153 10.0.0.1 TCP_MISS/200 512 GET http://a.test/ - HIER_DIRECT/192.0.2.1 text/turtle";
        let Entry { format, visit, .. } = squid(line).unwrap();
        assert_eq!((format, visit.started_at()), (Format::Squid, Timestamp(1_393_632_000_097)));
        assert_eq!((visit.status, visit.bytes, visit.ip), (Some(200), Some(512), "192.0.2.1"));
    }

    #[test]
    fn the_result_word_may_come_from_the_server() {
        for result in ["TCP_HIT, MISS", "TCP_a/b", "TCP_é", ""] {
            let line = format!("1393632000 1 127.0.0.1 {result}/499 -1 GET http://a.test/ - NONE/- null");
            let visit = squid(&line).unwrap().visit;
            assert_eq!((visit.status, visit.bytes, visit.media_type), (Some(200), None, ""), "{result}");
        }
    }

    #[test]
    fn our_own_logs_invent_no_status() {
        let visit = squid("1.000 1 - TCP_MISS/498 1 GET http://a.test/ ldhealth HIER_NONE/- -").unwrap().visit;
        assert_eq!((visit.status, visit.failure), (Some(498), None));
    }

    #[test]
    fn common_log_times_have_a_zone() {
        for request in ["GET http://a.test/", "GET http://a.test/ HTTP/1.1"] {
            let line = format!("127.0.0.1 - - [01/Jan/1970:02:00:01 +0100] \"{request}\" 497 -1");
            let visit = common(&line).unwrap().visit;
            assert_eq!((visit.url, visit.logged_at), ("http://a.test/", Timestamp(3_601_000)));
            assert_eq!((visit.status, visit.failure), (None, Some(Failure::NotScheduled)));
        }
    }

    #[test]
    fn a_line_that_is_cut_before_its_last_field_is_unreadable() {
        let line = "1393632000 1 127.0.0.1 TCP_MISS/200 1 GET http://a.test/path - NONE/- ";
        assert!((0..=line.len()).all(|length| squid(&line[..length]).is_none()));
    }
}
