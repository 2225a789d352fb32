//! An archive that answers as the Wayback Machine's documentation describes, with pages of two rows.

use chrono::NaiveDate;
use ldhealth::sim::{self, Reply, SimRequest, Site};
use percent_encoding::percent_decode_str;

/// The archive's host.
pub const HOST: &str = "wayback.test";

/// A URL, a year, a status, and the Location of a redirect or else a body.
pub type Capture = (String, i32, u16, String);

pub fn capture(url: &str, year: i32, status: u16, content: &str) -> Capture {
    (url.into(), year, status, content.into())
}

pub fn address() -> String {
    sim::http(HOST, "/web/")
}

pub fn site(captures: Vec<Capture>) -> Site {
    Site::new(move |request| answer(&captures, request))
}

pub fn answer(captures: &[Capture], request: &SimRequest) -> Reply {
    let of = |url: &str| -> Vec<_> {
        let key = |url: &str| url.replace("https:", "http:");
        captures.iter().filter(|capture| key(&capture.0) == key(url)).collect()
    };
    if let Some(query) = request.target.strip_prefix("/cdx/search/cdx?") {
        let value = |name| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let url = percent_decode_str(value("url=").unwrap()).decode_utf8_lossy();
        // The real server decodes the key twice, and lists nothing after a key that it does not have.
        let key = value("resumeKey=").map(|key| form_decode(&form_decode(key)));
        let start = key.map_or(Some(0), |key| key.strip_prefix("test)/a%20b+c ")?.parse().ok());
        listing(&of(&url), start.unwrap_or(captures.len()))
    } else if let Some(url) = request.target.strip_prefix("/timemap/link/") {
        let (url, page) = url.strip_prefix("2/").map_or((url, 1), |url| (url, 2));
        timemap(url, &of(url), page)
    } else if let Some((stamp, url)) = request.target.strip_prefix("/web/").and_then(|rest| rest.split_once("id_/")) {
        replay(&of(url), stamp)
    } else {
        Reply::status(404)
    }
}

fn form_decode(text: &str) -> String {
    percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into()
}

fn http_date(year: i32) -> String {
    NaiveDate::from_ymd_opt(year, 1, 1).unwrap().format("%a, %d %b %Y 00:00:00 GMT").to_string()
}

fn listing(captures: &[&Capture], start: usize) -> Reply {
    let row =
        |(url, year, status, _): &&Capture| format!("key)/ {year}0101000000 {url} text/html {status} D{year} 9\n");
    let mut text: String = captures.iter().skip(start).take(2).map(row).collect();
    if start + 2 < captures.len() {
        text += &format!("\ntest%29%2Fa%2520b%2Bc+{}\n", start + 2);
    }
    Reply::ok("text/plain", text)
}

fn timemap(url: &str, captures: &[&Capture], page: usize) -> Reply {
    let (first, second) = captures.split_at(captures.len() / 2);
    let mut text = format!("<{url}>; rel=\"original\",\n</timemap/link/2/{url}>; rel=\"timemap\"");
    for (url, year, ..) in if page == 1 { first } else { second } {
        text +=
            &format!(",\n<{}{year}0101000000/{url}>; rel=\"memento\"; datetime=\"{}\"", address(), http_date(*year));
    }
    if captures.is_empty() { Reply::status(404) } else { Reply::ok("application/link-format", text) }
}

fn replay(captures: &[&Capture], stamp: &str) -> Reply {
    let wanted: i32 = stamp[..4].parse().unwrap();
    let Some((url, year, status, content)) = captures.iter().min_by_key(|capture| (capture.1 - wanted).abs()) else {
        return Reply::new(404, &[("Content-Type", "text/html")], "The archive has not archived that URL.");
    };
    let exact = format!("{year}0101000000");
    if stamp != exact {
        return Reply::redirect(302, &format!("/web/{exact}id_/{url}"));
    }
    let date = http_date(*year);
    let location = format!("/web/{exact}id_/{content}");
    let media_type = if content.contains("<html") { "text/html" } else { "application/ld+json" };
    let link = format!("<{}>; rel=\"original\"", url.replace('&', "&amp;"));
    match status {
        300..400 => Reply::new(*status, &[("Memento-Datetime", &date), ("Link", &link), ("Location", &location)], ""),
        _ => {
            Reply::new(*status, &[("Memento-Datetime", &date), ("Link", &link), ("Content-Type", media_type)], content)
        }
    }
}
