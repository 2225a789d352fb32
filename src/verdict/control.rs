//! Which name that cannot exist to ask for, and what its answer shows.
//!
//! The method is that of Bar-Yossef, Broder, Kumar and Tomkins, "Sic transit gloria telae" (2004).

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::content::BodyContent;
use super::evidence::{Evidence, Naming};
use super::likeness::{Likeness, Wording, spellings};
use super::url_parts::{UrlParts, is_language};
use crate::iri::Iri;

const PREFIX: &str = "ldhealth-control-";

/// Whether a URL is that of a control, and so no link that anybody has made.
pub(crate) fn is_control(url: &str) -> bool {
    url.rsplit_once('/').is_some_and(|(_, name)| name.starts_with(PREFIX))
}

/// Where a request for a name that cannot exist ended.
#[derive(Debug)]
pub struct Control {
    asked: Iri,
    end: Iri,
    status: u16,
    canonical: Option<Iri>,
    wording: Wording,
}

/// A control that has to be made before an IRI can be judged.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ControlNeeded {
    /// What to ask for. It depends only on the host and the folder, so that seeds share it and a study finds it again.
    pub url: Iri,
    /// Whether it is the one in the root, which serves for every seed that cannot have a nearer one.
    pub is_fallback: bool,
}

impl ControlNeeded {
    /// The control in the folder of a term that RDF describes.
    pub(crate) fn beside(term: &Iri) -> Option<Self> {
        let folder = folder(UrlParts::new(term.as_str()), true);
        Self::in_folder(term.as_str(), &folder, 0)
    }

    fn in_folder(seed: &str, folder: &str, variant: u8) -> Option<Self> {
        let seed = Iri::parse(seed).ok()?;
        let name = xxh3_64(format!("{}{folder}{variant}", seed.authority()).as_bytes()) >> 16;
        let url = seed.join(format!("{folder}{PREFIX}{name:012x}")).ok()?;
        Some(Self { url, is_fallback: folder == "/" && variant == 0 })
    }
}

/// The URL of a [`ControlNeeded`], and its control if that was made and answered.
pub type ControlAnswer = (Iri, Option<Arc<Control>>);

impl Control {
    /// The control for `asked`, whose redirects and refreshes ended at `end`.
    pub fn new(asked: Iri, end: Iri, status: u16, content: &BodyContent) -> Self {
        let content = if (200..300).contains(&status) { content } else { &BodyContent::default() };
        let canonical = content.webpage.as_ref().and_then(|page| end.join(page.canonical.as_ref()?).ok());
        Self { asked, end, status, canonical, wording: Wording::new(content) }
    }

    /// The name that was asked for, if the server answered it with a success.
    pub(crate) fn accepted_name(&self) -> Option<&Iri> {
        (200..300).contains(&self.status).then_some(&self.asked)
    }

    /// About how much memory it takes.
    pub fn bytes(&self) -> usize {
        size_of::<Self>() + self.asked.as_str().len() + self.end.as_str().len() + self.wording.bytes()
    }

    /// Whether the server answers every name with the page at `seed`, which then is a real one.
    pub(super) fn shows(&self, seed: UrlParts) -> bool {
        std::iter::once(&self.end).chain(&self.canonical).any(|url| UrlParts::new(url.as_str()).has_name_of(seed))
    }

    /// The words to leave out of a comparison: those of the URLs, if the control's page repeats its name.
    fn echoed(&self, urls: &[&str]) -> String {
        let name = self.asked.as_str().rsplit('-').next().unwrap_or_default();
        if self.wording.contains(name) { spellings(urls) + &spellings(&[self.asked.as_str()]) } else { String::new() }
    }
}

/// The control that an attempt was compared with, and whether both got the same answer. None if there is no control.
pub(super) fn compare<'a>(
    evidence: &Evidence,
    answers: &'a [ControlAnswer],
) -> Result<Option<(&'a Control, bool)>, ControlNeeded> {
    let answer = |folder: &str, variant: u8| {
        let Some(needed) = ControlNeeded::in_folder(evidence.seed, folder, variant) else { return Ok(None) };
        match answers.iter().find(|(asked, _)| *asked == needed.url) {
            Some((_, control)) => Ok(control.as_deref()),
            None => Err(needed),
        }
    };
    let nearest = folder(evidence.start(), evidence.naming == Naming::AbsentFromPlainRdf);
    let (folder, control) = match answer(&nearest, 0)? {
        Some(control) => (nearest.as_str(), control),
        None => match answer("/", 0)? {
            Some(control) => ("/", control),
            None => return Ok(None),
        },
    };
    if evidence.status != Some(control.status.into()) {
        return Ok(Some((control, false)));
    } else if evidence.end().address == UrlParts::new(control.end.as_str()).address {
        return Ok(Some((control, true)));
    }
    let Some(wording) = evidence.content.map(Wording::new) else { return Ok(None) };
    let is_same = match wording.compare(&control.wording, &control.echoed(&[evidence.seed])) {
        Likeness::Same => true,
        Likeness::Different => false,
        Likeness::Close => answer(folder, 1)?.is_some_and(|second| {
            let echoed = control.echoed(&[evidence.seed, second.asked.as_str()]);
            second.status == control.status && wording.varies_like(&control.wording, &second.wording, &echoed)
        }),
    };
    Ok(Some((control, is_same)))
}

/// The deepest folder of the seed that cannot itself name the seed's page.
///
/// Many sites ignore all that follows an identifier, so a sibling of `/news/123/title` is the article itself.
fn folder(seed: UrlParts, is_rdf_term: bool) -> String {
    let segments: Vec<_> = seed.segments().collect();
    let parents = &segments[..segments.len().saturating_sub(1)];
    let has_digit = |segment: &&str| percent_encoding::percent_decode_str(segment).any(|byte| byte.is_ascii_digit());
    let depth = if is_rdf_term {
        // Namespaces have versions and years in them, so only a number right before the name is an identifier.
        let is_identifier = |segment: &&str| segment.len() > 2 && segment.bytes().all(|byte| byte.is_ascii_digit());
        let is_year = |segment: &&str| segment.len() == 4 && matches!(&segment[..2], "19" | "20");
        parents.len() - usize::from(parents.last().is_some_and(|last| is_identifier(last) && !is_year(last)))
    } else if let Some(first) = segments.iter().position(has_digit) {
        first
    } else {
        // With no number to go by, the identifier may be a folder of several words, or any below the site's section.
        let sections = 1 + usize::from(parents.first().is_some_and(|first| is_language(first)));
        let is_slug = |segment: &&str| segment.contains(['-', '_']) && !is_language(segment);
        parents.iter().position(is_slug).unwrap_or(parents.len()).min(sections)
    };
    parents[..depth].iter().fold("/".to_owned(), |folder, segment| folder + segment + "/")
}
