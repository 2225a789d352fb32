//! Fetches raw mementos, and tells what was archived from what the archive says itself.
//!
//! The mark of a memento is its Memento-Datetime header (RFC 7089, sections 4.5.4 and 4.5.5). A 3xx
//! or a 404 without one is the archive's own.

use std::sync::{Arc, LazyLock};

use anyhow::{Result, bail};
use regex::Regex;

use super::client::{Archive, is_blocked, memento_time, says};
use super::endpoint::ListingEndpoint;
use crate::archive::surt;
use crate::formats::capture::Capture;
use crate::formats::moment::Moment;
use crate::iri::Iri;
use crate::response::Response;

/// A replay URL: the prefix, the time, a modifier such as `id_`, and the original URL.
static REPLAY_URL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(.*?/)(\d{4,14})(?:[a-z]{2}_)?/(https?://.+)$").expect("the pattern is valid"));

/// An archived response.
#[derive(Debug)]
pub struct ReplayedCapture {
    /// The URL that was captured. It has the key that was asked for, but may be spelled otherwise.
    pub url: Iri,
    /// When it was captured.
    pub time: Moment,
    /// Where the archive replays it.
    pub replay_url: Iri,
    /// Whether the archive redirected to it, from the date that was asked for.
    pub redirected_to: bool,
    /// Where it pointed, if it is a redirect to an http or https URL.
    pub target: Option<Iri>,
    pub response: Arc<Response>,
}

impl ReplayedCapture {
    /// Whether this is the listed capture, rather than one that the archive gave in its place.
    pub fn is(&self, capture: &Capture) -> bool {
        self.time == capture.time && capture.status.is_none_or(|status| status == self.response.status)
    }
}

/// What a request for a memento gave.
#[derive(Debug)]
pub enum Playback {
    Memento(Box<ReplayedCapture>),
    NotArchived,
    /// The archive withholds the URL.
    Blocked,
    /// Every capture redirects to the URL's own key, and the archive replays none of those.
    OnlySelfRedirects,
    /// There is a capture, but it cannot be had, for this reason.
    Unplayable(String),
}

impl Archive {
    /// The memento of `url` that is nearest to `at`.
    pub(in crate::archive) async fn nearest(&mut self, url: &Iri, at: Moment) -> Result<Playback> {
        if let ListingEndpoint::Cdx { replay, .. } = self.endpoint(url).await? {
            return self.fetch(&format!("{replay}{}id_/{url}", at.stamp()), url).await;
        }
        self.ensure_replays()?;
        let listing = self.listing(url).await?;
        match listing.captures.iter().min_by_key(|capture| at.nearness(capture.time)) {
            Some(capture) => self.replay(capture).await,
            None if listing.blocked => Ok(Playback::Blocked),
            None => Ok(Playback::NotArchived),
        }
    }

    /// A listed capture. Archives answer with its nearest neighbour if it redirects to its own key.
    pub(in crate::archive) async fn replay(&mut self, capture: &Capture<'_>) -> Result<Playback> {
        self.ensure_replays()?;
        let Ok(url) = Iri::parse(&capture.url).map(Iri::without_fragment) else {
            return Ok(Playback::Unplayable("its URL is not valid".into()));
        };
        let address = match (&capture.replay_url, &self.endpoint) {
            (Some(listed), _) => REPLAY_URL.replace(listed, "${1}${2}id_/${3}").into_owned(),
            (None, Some(ListingEndpoint::Cdx { replay, .. })) => format!("{replay}{}id_/{url}", capture.time.stamp()),
            (None, _) => bail!("{} does not say where it replays {url}", self.address),
        };
        Ok(match self.fetch(&address, &url).await? {
            Playback::NotArchived => Playback::Unplayable("it is listed, but not replayed".into()),
            replay => replay,
        })
    }

    async fn fetch(&mut self, address: &str, url: &Iri) -> Result<Playback> {
        let Ok(asked) = Iri::parse(address) else {
            return Ok(Playback::Unplayable(format!("{address} is not a valid URL")));
        };
        let (replay_url, response) = match self.get(address).await? {
            (replay_url, Ok(response)) => (replay_url, response),
            (_, Err(problem)) => return Ok(Playback::Unplayable(problem.to_string())),
        };
        let Some(time) = memento_time(&response) else {
            return match response.status {
                _ if is_blocked(&response) => Ok(Playback::Blocked),
                404 | 410 => Ok(Playback::NotArchived),
                400 if says(&response, &["Self Redirect"]) => Ok(Playback::OnlySelfRedirects),
                400 | 414 => Ok(Playback::Unplayable(format!("the archive answers {}", response.status))),
                status => {
                    bail!("{replay_url} gave status {status} and no Memento-Datetime header, so it is no memento")
                }
            };
        };
        self.last_replayed = Some(replay_url.clone());
        // pywb replays a similar URL when it lacks this one.
        let Some(original) = original_url(&response, &replay_url, url) else { return Ok(Playback::NotArchived) };
        let location = response.location().filter(|_| response.is_redirect());
        let target = location.and_then(|location| archived_target(location, &original, &replay_url));
        let redirected_to = replay_url != asked;
        Ok(Playback::Memento(Box::new(ReplayedCapture {
            url: original,
            time,
            replay_url,
            redirected_to,
            target,
            response,
        })))
    }
}

/// The URL that a memento is of; `None` if it does not have the key of the one that was asked for.
fn original_url(response: &Response, replay_url: &Iri, asked: &Iri) -> Option<Iri> {
    // The archive adds its links after those that were archived.
    let link = response.links().filter(|link| link.has_rel("original")).last().map(|link| link.target);
    let spellings = match link.filter(|link| Iri::parse(link).is_ok()) {
        // The Wayback Machine escapes the link as if it stood in HTML.
        Some(link) => [Iri::parse(link).ok(), Iri::parse(&html_escape::decode_html_entities(link)).ok()],
        None => [embedded(replay_url).or_else(|| Some(asked.clone())), None],
    };
    let key = surt::key_of(asked);
    spellings.into_iter().flatten().map(Iri::without_fragment).find(|original| surt::key_of(original) == key)
}

fn embedded(replay_url: &Iri) -> Option<Iri> {
    Iri::parse(&REPLAY_URL.captures(replay_url.as_str())?[3]).ok()
}

/// pywb leaves an archived Location as it was. The Wayback Machine points it into the archive.
fn archived_target(location: &[u8], original: &Iri, replay_url: &Iri) -> Option<Iri> {
    // pywb sends a header that was captured in UTF-8 as Latin-1.
    let recoded = str::from_utf8(location).is_err().then(|| encoding_rs::mem::decode_latin1(location));
    let location = recoded.as_deref().map_or(location, str::as_bytes);
    let prefix = |url: &Iri| Some((url.host().to_owned(), REPLAY_URL.captures(url.target())?[1].to_owned()));
    let is_rewritten = |inside: &Iri| {
        // A relative Location would land under the prefix too, without having been rewritten.
        (location.starts_with(b"/") || location.starts_with(b"http")) && prefix(inside) == prefix(replay_url)
    };
    let rewritten = replay_url.join(location).ok().filter(is_rewritten).and_then(|inside| embedded(&inside));
    rewritten.or_else(|| original.join(location).ok()).map(Iri::without_fragment)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn archived_locations_lead_out_of_the_archive() {
        let original = Iri::parse("http://a.test/x/y").unwrap();
        let replay_url = Iri::parse("http://r.test/web/20200101000000id_/http://a.test/x/y").unwrap();
        for (location, expected) in [
            ("/web/20200101000000id_/http://b.test/?q=1", "http://b.test/?q=1"),
            ("https://r.test/web/2020/https://b.test/#f", "https://b.test/"),
            ("/z", "http://a.test/z"),
            ("../../../z", "http://a.test/z"),
            ("http://other.test/web/2020/http://b.test/", "http://other.test/web/2020/http://b.test/"),
        ] {
            assert_eq!(archived_target(location.as_bytes(), &original, &replay_url).unwrap().as_str(), expected);
        }
    }
}
