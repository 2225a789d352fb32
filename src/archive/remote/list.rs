//! Asks an archive what it holds of one URL, page by page.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::client::{Archive, is_blocked, says};
use super::endpoint::{self, ListingEndpoint};
use crate::archive::surt;
use crate::formats::capture::Capture;
use crate::formats::cdx::{CdxLayout, CdxLine};
use crate::formats::skipped::Skipped;
use crate::formats::timemap::{self, TimeMap};
use crate::iri::Iri;
use crate::response::Response;

/// A page of this many rows stays well below the default `--max-body`.
const PAGE_ROWS: usize = 5000;
const MAX_PAGES: usize = 1000;

/// What an archive holds of one URL.
#[derive(Debug, Default)]
pub struct Listing {
    /// Distinct captures, oldest first.
    pub captures: Vec<Capture<'static>>,
    /// The archive refuses to say.
    pub blocked: bool,
}

#[derive(Default)]
struct ListingPage {
    captures: Vec<Capture<'static>>,
    blocked: bool,
    /// The pages that it names as its sequels.
    next: Vec<String>,
}

impl Archive {
    /// Every capture with the key of `url`.
    pub(in crate::archive) async fn listing(&mut self, url: &Iri) -> Result<Listing> {
        let endpoint = self.endpoint(url).await?;
        let mut listing = Listing::default();
        for first in endpoint.listing_urls(url, PAGE_ROWS) {
            self.read_pages(&endpoint, &first, &mut listing).await?;
        }
        // pywb offers similar URLs when it lacks the one that was asked for.
        let key = surt::key(url.as_str());
        let own = listing.captures.into_iter().filter(|capture| surt::key(&capture.url) == key);
        let distinct = own.unique_by(|capture| (capture.time, capture.status, capture.digest));
        Ok(Listing { captures: distinct.sorted_by_key(|capture| capture.time).collect(), ..listing })
    }

    /// Adds the page at `first`, and all that follow it, to `listing`.
    async fn read_pages(&self, endpoint: &ListingEndpoint, first: &str, listing: &mut Listing) -> Result<()> {
        let mut queue = VecDeque::from([first.to_owned()]);
        let mut asked = HashSet::from([first.to_owned()]);
        while let Some(address) = queue.pop_front() {
            let response = self.get_page(&address).await?;
            // A missing later page would leave a part that looks like the whole. Only Common Crawl counts empty ones.
            let may_be_missing = address == first || matches!(endpoint, ListingEndpoint::CommonCrawl { .. });
            let page =
                self.read_page(endpoint, first, &response, true).filter(|_| may_be_missing || response.status == 200);
            let mut page =
                page.with_context(|| format!("{address} gave no readable listing (status {})", response.status))?;
            // pywb has no resume keys, and its operator may set a lower limit, so a round number of rows may be a cut.
            if let (ListingEndpoint::Cdx { .. }, [], Some(last)) = (endpoint, &page.next[..], page.captures.last())
                && page.captures.len().is_multiple_of(100)
            {
                page.next.push(format!("{first}&from={}", last.time.stamp()));
            }
            queue.extend(page.next.into_iter().filter(|next| asked.insert(next.clone())));
            ensure!(asked.len() <= MAX_PAGES, "the listing at {first} has more than {MAX_PAGES} pages");
            listing.captures.append(&mut page.captures);
            listing.blocked |= page.blocked;
        }
        Ok(())
    }

    /// Finds out, once, which kind of archive this is. Until one kind has answered, a 404 may only mean a wrong address.
    pub(super) async fn endpoint(&mut self, sample: &Iri) -> Result<ListingEndpoint> {
        if let Some(endpoint) = &self.endpoint {
            return Ok(endpoint.clone());
        }
        let mut tried = Vec::new();
        for endpoint in ListingEndpoint::candidates(&self.address) {
            let address = endpoint.listing_urls(sample, 1).swap_remove(0);
            let response = self.get_page(&address).await?;
            if self.read_page(&endpoint, &address, &response, false).is_some() {
                self.check_collection(&endpoint, &response).await?;
                return Ok(self.endpoint.insert(endpoint).clone());
            }
            tried.push(format!("{} (status {})", address.split('?').next().unwrap_or_default(), response.status));
        }
        if let Some(address) = ListingEndpoint::crawl_list_url(&self.address) {
            let response = self.get_page(&address).await?;
            if let Some(endpoint) = ListingEndpoint::from_crawl_list(&response.decode(self.settings.max_body).0) {
                return Ok(self.endpoint.insert(endpoint).clone());
            }
            tried.push(format!("{address} (status {})", response.status));
        }
        bail!(
            "{} does not answer as a web archive: there is no listing at {}. \
             Give the part of a replay URL that comes before the date, such as http://localhost:8080/my-collection/",
            self.address,
            tried.join(" or ")
        )
    }

    /// pywb gives an empty listing for a collection that it does not have.
    async fn check_collection(&self, endpoint: &ListingEndpoint, listing: &Response) -> Result<()> {
        if let ListingEndpoint::Cdx { replay, .. } = endpoint
            && listing.media_type().as_deref() == Some("text/x-cdxj")
            && listing.decode(self.settings.max_body).0.is_empty()
        {
            let status = self.get_page(replay).await?.status;
            ensure!(status != 404, "the archive has no collection at {replay}; check its name");
        }
        Ok(())
    }

    async fn get_page(&self, address: &str) -> Result<Arc<Response>> {
        let (_, response) = self.get(address).await?;
        response.with_context(|| format!("cannot read {address}; if it is too large, raise --max-body"))
    }

    /// Reads a response as a listing; `None` if it is not one, whole and sound.
    fn read_page(
        &self,
        endpoint: &ListingEndpoint,
        first: &str,
        response: &Response,
        proven: bool,
    ) -> Option<ListingPage> {
        // The Wayback Machine may tell of an exclusion on a web page with the status 200.
        if response.status != 200 || (response.media_type().as_deref() == Some("text/html") && is_blocked(response)) {
            let blocked = is_blocked(response);
            return (blocked || is_empty(endpoint, response, proven))
                .then(|| ListingPage { blocked, ..ListingPage::default() });
        }
        let body = response.decoded(self.settings.max_body).ok()?;
        let text = String::from_utf8_lossy(&body);
        let mut page = ListingPage::default();
        if text.trim().is_empty() {
            return (response.media_type().as_deref() != Some("text/html")).then_some(page);
        } else if let Some(pages) = endpoint::page_urls(first, &text) {
            page.next = pages.take(MAX_PAGES).collect();
            return Some(page);
        } else if let ListingEndpoint::TimeMaps { .. } = endpoint {
            let map = TimeMap::read(&text).filter(|map| map.unreadable == 0)?;
            let base = Iri::parse(first).ok()?;
            page.next = map.pages.iter().map(|next| Some(base.join(next).ok()?.into())).collect::<Option<_>>()?;
            page.captures = map.captures.into_iter().map(Capture::into_owned).collect();
            return Some(page);
        }
        let layout = CdxLayout::of(&text).ok()?;
        let mut unreadable = 0;
        for line in text.lines() {
            match layout.read(line) {
                CdxLine::Capture(capture) => page.captures.push(capture.into_owned()),
                CdxLine::ResumeKey(key) => page.next.push(endpoint::resume_url(first, key)),
                CdxLine::Unreadable => unreadable += 1,
                CdxLine::Header | CdxLine::Other => {}
            }
        }
        // Real indexes have the odd broken row, but a text that is mostly not rows is an error page.
        if unreadable > page.captures.len() {
            return None;
        }
        Skipped { count: unreadable as u64, first: None }.warn(first, "line", &self.monitor);
        Some(page)
    }
}

/// Whether a response is the archive's way of saying that it has no captures.
fn is_empty(endpoint: &ListingEndpoint, response: &Response, proven: bool) -> bool {
    let media_type = response.media_type();
    response.status == 404
        && (says(response, &["NotInArchive", "No Captures found"])
            || match endpoint {
                ListingEndpoint::Cdx { .. } | ListingEndpoint::CommonCrawl { .. } => false,
                ListingEndpoint::TimeMaps { named, .. } => {
                    proven
                        || media_type.as_deref() == Some(timemap::MEDIA_TYPE)
                        || (*named && media_type.as_deref() != Some("text/html"))
                }
            })
}
