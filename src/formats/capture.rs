//! One capture, as an archive's index or TimeMap lists it.

use std::borrow::Cow;

use super::moment::Moment;
use crate::iri::Iri;

/// One row of a listing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Capture<'a> {
    /// The original URL.
    pub url: Cow<'a, str>,
    /// When it was fetched.
    pub time: Moment,
    /// The archived status, where the listing has it.
    pub status: Option<u16>,
    /// The archived Location header, where the listing has it.
    pub location: Option<Cow<'a, str>>,
    /// A hash of the payload's digest, where the listing has it.
    pub digest: Option<u64>,
    /// Whether the payload is stored with an earlier capture.
    pub revisit: bool,
    /// Where the capture is replayed. Only TimeMaps say so.
    pub replay_url: Option<String>,
}

impl Capture<'_> {
    /// The same capture, borrowing nothing.
    pub fn into_owned(self) -> Capture<'static> {
        Capture {
            url: self.url.into_owned().into(),
            location: self.location.map(|location| location.into_owned().into()),
            ..self
        }
    }

    /// Whether the status is known to be a redirect.
    pub fn redirects(&self) -> bool {
        self.status.is_some_and(is_redirect)
    }

    /// The absolute URL that a 3xx points to.
    pub fn target(&self) -> Option<Cow<'_, str>> {
        let location = self.location.as_deref().filter(|_| self.redirects())?;
        if location.starts_with("http://") || location.starts_with("https://") {
            return Some(location.into());
        }
        let joined = Iri::parse(&self.url).and_then(|base| base.join(location));
        Some(joined.map_or(location.into(), |target| target.as_str().to_owned().into()))
    }
}

/// Whether a status is a 3xx other than 304, which says that nothing has changed.
pub fn is_redirect(status: u16) -> bool {
    status / 100 == 3 && status != 304
}
