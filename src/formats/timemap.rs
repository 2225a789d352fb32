//! Memento TimeMaps in link format (RFC 7089, section 5).

use super::capture::Capture;
use super::moment::Moment;
use crate::response::{WebLink, links};

/// The media type of a TimeMap.
pub const MEDIA_TYPE: &str = "application/link-format";

/// One TimeMap document, or several that were joined.
#[derive(Debug, Default)]
pub struct TimeMap<'a> {
    /// The mementos, none with a status.
    pub captures: Vec<Capture<'a>>,
    /// Other pages of the same TimeMap.
    pub pages: Vec<&'a str>,
    /// Memento links that lack a date, or a URL that they belong to.
    pub unreadable: u64,
}

impl<'a> TimeMap<'a> {
    /// Reads a document; `None` if it has no link that a TimeMap has.
    pub fn read(text: &'a str) -> Option<Self> {
        let mut original = links(text).find(|link| link.has_rel("original")).map(|link| link.target);
        let mut map = Self::default();
        for link in links(text) {
            if link.has_rel("original") {
                original = Some(link.target);
            }
            if link.has_rel("memento") {
                match capture(&link, original) {
                    Some(capture) => map.captures.push(capture),
                    None => map.unreadable += 1,
                }
            } else if is_page(&link) {
                map.pages.push(link.target);
            }
        }
        (original.is_some() || !map.captures.is_empty() || !map.pages.is_empty()).then_some(map)
    }
}

fn capture<'a>(link: &WebLink<'a>, original: Option<&'a str>) -> Option<Capture<'a>> {
    Some(Capture {
        url: original?.into(),
        time: Moment::from_http_date(link.get("datetime")?)?,
        replay_url: Some(link.target.into()),
        ..Capture::default()
    })
}

/// Aggregators also link to the same TimeMap in other formats, and to itself.
fn is_page(link: &WebLink) -> bool {
    ["timemap", "next", "prev"].iter().any(|relation| link.has_rel(relation))
        && !link.has_rel("self")
        && link.get("type").is_none_or(|media_type| media_type == MEDIA_TYPE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_in_uris_and_dates_do_not_split_links() {
        let map = TimeMap::read(
            r#"<http://r.test/2001/http://a.test/a,b>;rel="first memento";datetime="Sat, 31 Mar 2001 11:48:39 GMT",
               <http://a.test/a,b>; rel=original, <http://r.test/x>; rel="memento",
               <http://r.test/2>; rel="timemap"; type="application/link-format",
               <http://r.test/json>; rel="timemap"; type="application/json""#,
        )
        .unwrap();
        let [only] = &map.captures[..] else { panic!("{map:?}") };
        assert_eq!((&*only.url, &*only.time.stamp()), ("http://a.test/a,b", "20010331114839"));
        assert_eq!((map.pages, map.unreadable), (vec!["http://r.test/2"], 1));
    }

    #[test]
    fn a_web_page_is_no_timemap() {
        assert!(TimeMap::read("<html><body>Down for maintenance</body></html>").is_none());
    }
}
