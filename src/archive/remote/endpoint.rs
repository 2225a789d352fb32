//! The ways in which an archive lists its captures, and the URLs of each.

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

use crate::iri::Iri;

const COUNT_PAGES: &str = "&showNumPages=true";

/// Where listings are asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListingEndpoint {
    /// A CDX server, and the prefix under which its captures are replayed.
    Cdx { server: String, replay: String },
    /// TimeMaps alone, each at this prefix and its URL.
    TimeMaps { prefix: String, named: bool },
    /// Common Crawl's index server, with the address of each crawl's index. It replays nothing.
    CommonCrawl { indexes: Vec<String> },
}

impl ListingEndpoint {
    /// What an archive's address, with its final slash, may mean: the most informative first.
    pub fn candidates(archive: &Iri) -> Vec<Self> {
        let base = archive.to_string();
        let wayback = |root: &str| Self::Cdx { server: format!("{root}cdx/search/cdx"), replay: format!("{root}web/") };
        let pywb = |replay: &str| Self::Cdx { server: format!("{replay}cdx"), replay: replay.into() };
        let before = |suffix| base.strip_suffix(suffix).filter(|rest| rest.ends_with('/') && !rest.ends_with("//"));
        if let Some(root) = before("cdx/search/cdx/") {
            return vec![wayback(root)];
        } else if let Some(replay) = before("cdx/") {
            return vec![pywb(replay)];
        } else if base.contains("/CC-") && base.ends_with("-index/") {
            return vec![Self::CommonCrawl { indexes: vec![base.trim_end_matches('/').into()] }];
        } else if before("collinfo.json/").is_some() {
            return Vec::new();
        } else if before("timemap/link/").or(before("timemap/")).is_some() {
            return vec![Self::TimeMaps { prefix: base, named: true }];
        }
        let root = before("web/").or((archive.target() == "/").then_some(&base));
        let timemaps = Self::TimeMaps { prefix: format!("{base}timemap/link/"), named: false };
        root.map(wayback).into_iter().chain([pywb(&base), timemaps]).collect()
    }

    /// Where Common Crawl's list of crawls would be, if the address is a server's root or that list.
    pub fn crawl_list_url(archive: &Iri) -> Option<String> {
        let base = archive.as_str();
        let root = base.strip_suffix("collinfo.json/").or((archive.target() == "/").then_some(base))?;
        Some(format!("{root}collinfo.json"))
    }

    /// Reads Common Crawl's list of crawls; `None` if the text is no such list.
    pub fn from_crawl_list(json: &[u8]) -> Option<Self> {
        let crawls: Vec<serde_json::Value> = serde_json::from_slice(json).ok()?;
        let indexes = crawls.iter().map(|crawl| crawl["cdx-api"].as_str().map(String::from));
        let indexes: Vec<_> = indexes.collect::<Option<_>>()?;
        (!indexes.is_empty()).then_some(Self::CommonCrawl { indexes })
    }

    /// The URLs at which an IRI's listing starts, with at most `rows` rows where a number can be set.
    pub fn listing_urls(&self, iri: &Iri, rows: usize) -> Vec<String> {
        // Without a match type, a final `*` would be a wildcard.
        let query = format!("url={}&matchType=exact", utf8_percent_encode(iri.as_str(), NON_ALPHANUMERIC));
        match self {
            Self::Cdx { server, .. } => {
                vec![format!("{server}?{query}&allowFuzzy=false&showResumeKey=true&limit={rows}")]
            }
            Self::TimeMaps { prefix, .. } => vec![format!("{prefix}{iri}")],
            Self::CommonCrawl { indexes } => {
                indexes.iter().map(|index| format!("{index}?{query}&output=json{COUNT_PAGES}")).collect()
            }
        }
    }
}

/// The URL of the page that follows a resume key. The key is encoded already, but the server decodes it twice.
pub fn resume_url(first: &str, key: &str) -> String {
    format!("{first}&resumeKey={}", key.replace('%', "%25").replace('+', "%2B"))
}

/// The URLs of the pages that Common Crawl has counted; `None` if the text is no such count.
pub fn page_urls<'a>(first: &'a str, json: &str) -> Option<impl Iterator<Item = String> + use<'a>> {
    let query = first.strip_suffix(COUNT_PAGES)?;
    let pages = serde_json::from_slice::<serde_json::Value>(json.as_bytes()).ok()?["pages"].as_u64()?;
    Some((0..pages).map(move |page| format!("{query}&page={page}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn meanings(archive: &str) -> Vec<String> {
        let describe = |endpoint| match endpoint {
            ListingEndpoint::Cdx { server, replay } => format!("{server} {replay}"),
            ListingEndpoint::TimeMaps { prefix, .. } => prefix,
            ListingEndpoint::CommonCrawl { indexes } => indexes.join(" "),
        };
        let candidates = ListingEndpoint::candidates(&archive.parse().unwrap());
        candidates.into_iter().map(|endpoint| describe(endpoint).replace("http://web", "")).collect()
    }

    #[test]
    fn an_address_may_be_a_prefix_or_an_endpoint() {
        assert_eq!(meanings("http://web/c/"), ["/c/cdx /c/", "/c/timemap/link/"]);
        assert_eq!(meanings("http://web/c/cdx/"), ["/c/cdx /c/"]);
        assert_eq!(meanings("http://web/timemap/link/"), ["/timemap/link/"]);
        for wayback in ["http://web", "http://web/web/", "http://web/cdx/search/cdx/"] {
            assert_eq!(meanings(wayback)[0], "/cdx/search/cdx /web/", "{wayback}");
        }
    }
}
