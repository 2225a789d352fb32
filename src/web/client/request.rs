//! One request, and the headers that it carries.

use std::time::Duration;

use http::header::{ACCEPT, COOKIE, HOST};
use http::{HeaderMap, HeaderValue};

use super::hosts::Host;
use crate::iri::Iri;
use crate::study::rows::Purpose;

const ACCEPT_ROBOTS: &str = "text/plain, */*;q=0.5";
const ACCEPT_CONTEXT: &str = "application/ld+json, application/json;q=0.9, */*;q=0.1";

/// What is to be asked of a host.
#[derive(Clone, Copy)]
pub struct HttpRequest<'a> {
    pub host: &'a Host,
    pub url: &'a Iri,
    /// The path and query, as they are to be spelt.
    pub target: &'a str,
    pub purpose: Purpose,
    pub cookie: Option<&'a str>,
}

impl HttpRequest<'_> {
    /// Whether Crawl-delay applies to it.
    pub fn is_page(&self) -> bool {
        self.purpose != Purpose::Robots
    }

    /// The `usual` headers, with the caller's `own` in place of those of the same names.
    pub fn headers(&self, usual: &HeaderMap, own: &HeaderMap) -> HeaderMap {
        let mut headers = HeaderMap::with_capacity(8);
        headers.insert(HOST, HeaderValue::from_str(self.url.authority()).expect("a normal form is printable ASCII"));
        headers.extend(usual.iter().map(|(name, value)| (name.clone(), value.clone())));
        match self.purpose {
            Purpose::Robots => drop(headers.insert(ACCEPT, HeaderValue::from_static(ACCEPT_ROBOTS))),
            Purpose::Context => drop(headers.insert(ACCEPT, HeaderValue::from_static(ACCEPT_CONTEXT))),
            Purpose::Issuer => drop(headers.insert(ACCEPT, HeaderValue::from_static("*/*"))),
            _ => headers.extend(own.clone()),
        }
        let cookie = self.cookie.and_then(|cookie| HeaderValue::from_bytes(cookie.as_bytes()).ok());
        headers.extend(cookie.map(|cookie| (COOKIE, cookie)));
        headers
    }
}

/// A time as the tables hold it.
pub fn millis(time: Duration) -> i64 {
    time.as_millis() as i64
}
