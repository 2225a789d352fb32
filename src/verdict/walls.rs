//! Whether a redirect leads to a page for signing in or for giving consent.

use super::content::BodyContent;
use super::evidence::Evidence;
use super::marks::{MarkList, Marks, letters, segment_letters};
use super::names::Reason;
use super::phrases::Sentences;
use super::url_parts::UrlParts;

impl Evidence<'_> {
    /// The kind of wall that the seed is sent to, if any.
    pub(super) fn wall(&self, marks: &Marks, sentences: &Sentences) -> Option<Reason> {
        if !self.is_sent_elsewhere() {
            None
        } else if self.is_sent_to(marks, MarkList::SignInUrl) || self.ends_at(marks, sentences, MarkList::SignIn) {
            Some(Reason::SignIn)
        } else if self.is_sent_to(marks, MarkList::ConsentUrl) || self.ends_at(marks, sentences, MarkList::Consent) {
            Some(Reason::Consent)
        } else {
            None
        }
    }

    /// Whether the last URL or its page shows the wall that these `phrases` name.
    fn ends_at(&self, marks: &Marks, sentences: &Sentences, phrases: MarkList) -> bool {
        let seed = self.start();
        let end = self.end();
        let is_in_host = |url: UrlParts| {
            let (label, rest) = url.host.split_once('.').unwrap_or_default();
            rest.contains('.') && marks.matches(phrases, &letters(label))
        };
        let is_in_path =
            |url: UrlParts| url.segments().any(|segment| marks.matches(phrases, &segment_letters(segment)));
        if is_in_host(end) && !is_in_host(seed) {
            return true;
        } else if is_in_path(seed) || end.has_name_of(seed) {
            // The link was meant for this page.
            return false;
        }

        let page = self.content.and_then(|content| content.webpage.as_ref());
        let asks_password = page.is_some_and(|page| page.has_password_field);
        let is_said = sentences.say(marks, phrases, None);
        if is_in_path(end) {
            // An article about signing in lies deeper, has no form, and is given no address to return to.
            let may_be_article = page.is_some() && end.segments_below_home().count() > 1 && end.query.is_empty();
            !may_be_article || asks_password || is_said
        } else if phrases == MarkList::SignIn {
            let is_detour = !end.is_home() && self.redirects.last().is_some_and(|last| !last.is_permanent());
            asks_password && (is_said || is_detour && self.content.and_then(BodyContent::short_page).is_some())
        } else {
            is_said
        }
    }
}
