//! One row of an index, whatever its syntax.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::formats::capture::Capture;
use crate::formats::digest;
use crate::formats::moment::Moment;

/// What one line holds.
#[derive(Debug, PartialEq, Eq)]
pub enum CdxLine<'a> {
    /// A capture.
    Capture(Capture<'a>),
    /// The key with which a CDX server continues its listing, as the server wrote it.
    ResumeKey(&'a str),
    /// A header, which names the fields.
    Header,
    /// A blank line, a comment, or a record of something other than the answer to a GET request.
    Other,
    /// None of these.
    Unreadable,
}

/// A row's fields as text. Those that a capture keeps live for `'a`.
#[derive(Default)]
pub(super) struct Fields<'a, 'b> {
    pub key: &'b str,
    pub time: &'b str,
    pub url: Cow<'a, str>,
    pub media_type: Option<&'b str>,
    pub status: Option<&'b str>,
    pub digest: Option<&'b str>,
    pub method: Option<&'b str>,
    pub location: Option<Cow<'a, str>>,
}

/// Whether a field has a value. Indexers write a missing one in several ways.
pub(super) fn is_given(field: &str) -> bool {
    !matches!(field, "" | "-" | "null")
}

impl<'a> Fields<'a, '_> {
    #[inline]
    pub(super) fn into_line(self) -> CdxLine<'a> {
        // The Wayback Machine gives -1 for a revisit.
        let status = self.status.filter(|status| is_given(status) && *status != "-1").map(str::parse::<u16>);
        let (Some(time), Ok(status @ (None | Some(..1000)))) = (Moment::from_stamp(self.time), status.transpose())
        else {
            return CdxLine::Unreadable;
        };
        if self.is_other_method() || self.is_other_record(status) {
            return CdxLine::Other;
        }
        CdxLine::Capture(Capture {
            url: self.url,
            time,
            status: status.filter(|&status| status >= 100),
            location: self.location.filter(|location| is_given(location)),
            digest: self.digest.filter(|digest| is_given(digest)).map(|digest| digest::key(digest) as u64),
            revisit: self.media_type == Some("warc/revisit"),
            replay_url: None,
        })
    }

    /// pywb marks the keys of POST and other requests, and newer indexers add a field.
    fn is_other_method(&self) -> bool {
        let query = memchr::memchr(b'?', self.key.as_bytes()).map(|at| &self.key[at..]);
        let marks = ["__wb_method=", "__wb_post_data=", "__warc_post_data="];
        query.is_some_and(|query| query.contains("__w") && marks.iter().any(|mark| query.contains(mark)))
            || self.method.is_some_and(|method| is_given(method) && !method.eq_ignore_ascii_case("GET"))
    }

    /// Indexers put a record's type in place of the media type, or give it no status.
    fn is_other_record(&self, status: Option<u16>) -> bool {
        match self.media_type.unwrap_or_default() {
            "warc/revisit" | "warc/response" | "warc/resource" => false,
            "application/warc-fields" | "application/http" => status.is_none(),
            other => other.starts_with("warc/") || other == "alexa/dat" || other.ends_with("msgtype=request"),
        }
    }
}

#[derive(Deserialize)]
struct Object<'a> {
    #[serde(borrow, alias = "original")]
    url: Cow<'a, str>,
    #[serde(borrow, default)]
    redirect: Option<Cow<'a, str>>,
    // Indexers write these as strings, as numbers or as null.
    urlkey: Option<&'a RawValue>,
    #[serde(alias = "mimetype")]
    mime: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    timestamp: Option<&'a RawValue>,
    #[serde(alias = "statuscode")]
    status: Option<&'a RawValue>,
    digest: Option<&'a RawValue>,
}

/// Reads a JSON object. In CDXJ, the key and the time stand before it.
pub(super) fn json_object<'a>(json: &'a str, key: Option<&str>, time: Option<&str>) -> CdxLine<'a> {
    let Ok(object) = serde_json::from_str::<Object>(json) else {
        return CdxLine::Unreadable;
    };
    let bare = |value: Option<&'a RawValue>| value.map(|value| value.get().trim_matches('"'));
    let media_type = object.mime.map(text);
    Fields {
        key: key.or(bare(object.urlkey)).unwrap_or_default(),
        time: time.or(bare(object.timestamp)).unwrap_or_default(),
        url: object.url,
        media_type: media_type.as_deref(),
        status: bare(object.status),
        digest: bare(object.digest),
        method: bare(object.method),
        location: object.redirect,
    }
    .into_line()
}

/// The cells of a JSON array as text.
pub(super) fn json_cells(json: &str) -> Option<Vec<Cow<'_, str>>> {
    Some(serde_json::from_str::<Vec<&RawValue>>(json).ok()?.into_iter().map(text).collect())
}

fn text(value: &RawValue) -> Cow<'_, str> {
    let json = value.get();
    let unescaped = json.contains('\\').then(|| serde_json::from_str::<String>(json).ok()).flatten();
    unescaped.map_or(json.trim_matches('"').into(), Cow::from)
}
