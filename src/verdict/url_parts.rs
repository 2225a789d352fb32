//! What a URL's shape tells: whether it is a home page, a folder above another, or the same page by another name.
//!
//! URLs are given as text in normal form, so that logs with millions of rows need no allocation.

use crate::iri;

/// The codes of the languages that sites commonly have a folder for.
const LANGUAGES: [&str; 72] = [
    "af", "ar", "az", "be", "bg", "bn", "br", "bs", "ca", "cn", "cs", "cy", "cz", "da", "de", "deu", "dk", "el", "en",
    "eng", "es", "et", "eu", "fa", "fi", "fr", "fra", "ga", "gl", "he", "hi", "hr", "hu", "hy", "id", "is", "it", "ja",
    "jp", "ka", "kk", "ko", "kr", "lt", "lv", "mk", "ms", "mt", "nb", "nl", "nn", "no", "pl", "pt", "ro", "ru", "se",
    "sk", "sl", "sq", "sr", "sv", "sw", "ta", "th", "tr", "ua", "uk", "ur", "uz", "vi", "zh",
];
const INDEX_NAMES: [&str; 3] = ["index", "default", "home"];
/// Names under which a home page is often linked, and which then rightly lead to it.
const HOME_ALIASES: [&str; 16] = [
    "homepage",
    "welcome",
    "main",
    "main_page",
    "start",
    "startseite",
    "accueil",
    "inicio",
    "portal",
    "english",
    "deutsch",
    "german",
    "francais",
    "french",
    "espanol",
    "spanish",
];
/// The query keys that choose no page, beside those that start with `utm_`.
const NEUTRAL_KEYS: &str = "404 err error from hl jsessionid lang language locale notfound phpsessid redirect \
    redirected ref referer referrer session sessionid sid source";

/// The parts of a URL.
#[derive(Debug, Clone, Copy)]
pub struct UrlParts<'a> {
    /// The URL from its host on.
    pub address: &'a str,
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a str,
}

impl<'a> UrlParts<'a> {
    /// Splits a URL that is in normal form.
    pub fn new(url: &'a str) -> Self {
        let address = iri::without_fragment(url).split_once("://").map_or(url, |(_, address)| address);
        let target = address.find('/').map_or("/", |slash| &address[slash..]);
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Self { address, host: iri::host(url), path, query }
    }

    /// The path's segments, without empty ones and without an index file at the end.
    pub fn segments(self) -> impl DoubleEndedIterator<Item = &'a str> + Clone {
        let (folder, file) = self.path.rsplit_once('/').unwrap_or_default();
        let path = if is_one_of(stem(file), &INDEX_NAMES) { folder } else { self.path };
        path.split('/').filter(|segment| !segment.is_empty())
    }

    /// The segments after a language folder, if the path starts with one.
    pub fn segments_below_home(self) -> impl Iterator<Item = &'a str> + Clone {
        let first = self.segments().next();
        self.segments().skip(usize::from(first.is_some_and(is_language)))
    }

    /// The last segment; empty for a root.
    pub fn name(self) -> &'a str {
        self.segments().next_back().unwrap_or_default()
    }

    /// Whether it is a root, a language folder or the index file of either, with no query that may choose a page.
    pub fn is_home(self) -> bool {
        let is_neutral = |pair: &str| {
            let key = pair.split(['=', ';']).next().unwrap_or_default();
            key.starts_with("utm_") || NEUTRAL_KEYS.split(' ').any(|neutral| neutral.eq_ignore_ascii_case(key))
        };
        self.segments_below_home().next().is_none() && self.query.split_terminator('&').all(is_neutral)
    }

    /// Whether a link to it may be meant for the home page, whatever its query.
    pub fn may_mean_home(self) -> bool {
        let mut segments = self.segments_below_home();
        let is_alias = |name: &str| is_one_of(name, &HOME_ALIASES) || is_one_of(name, &INDEX_NAMES);
        segments.next().is_none_or(|first| is_alias(stem(first))) && segments.next().is_none()
    }

    /// Whether it is a folder on the same site that holds `other`, at any depth. An index file's own folder is not.
    pub fn is_above(self, other: UrlParts) -> bool {
        let mut below = other.segments();
        self.query.is_empty()
            && self.host.trim_start_matches("www.") == other.host.trim_start_matches("www.")
            && self.segments().all(|segment| below.next() == Some(segment))
            && below.next().is_some()
    }

    /// Whether both end in the same name, case and file extension aside: `/ns`, `/ns/` and `/v2/ns.ttl` do.
    pub fn has_name_of(self, other: UrlParts) -> bool {
        stem(self.name()).eq_ignore_ascii_case(stem(other.name()))
    }

    /// Whether both are on one pay-level domain.
    pub fn shares_domain_with(self, other: UrlParts) -> bool {
        self.host == other.host || iri::pld(self.host) == iri::pld(other.host)
    }
}

/// A segment without its path parameters and its file extension.
pub fn stem(segment: &str) -> &str {
    let name = segment.split(';').next().unwrap_or_default();
    let is_extension = |text: &str| text.len() <= 6 && text.starts_with(|c: char| c.is_ascii_alphabetic());
    name.rsplit_once('.').filter(|(_, extension)| is_extension(extension)).map_or(name, |(stem, _)| stem)
}

/// Whether a segment is a language, with or without a region or script: `en`, `pt-BR`, `zh_hans`.
pub(super) fn is_language(segment: &str) -> bool {
    let (language, region) = segment.split_once(['-', '_']).unwrap_or((segment, "xx"));
    let is_region = region.len() == 2 && region.bytes().all(|byte| byte.is_ascii_alphabetic());
    language.len() <= 3 && is_one_of(language, &LANGUAGES) && (is_region || is_one_of(region, &["hans", "hant", "419"]))
}

fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|listed| listed.eq_ignore_ascii_case(word))
}
