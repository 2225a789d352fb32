//! The rules, in their order: a wall, parking, a failure, an empty shell, then the kinds of soft 404.

use super::content::BodyContent;
use super::control::{self, ControlAnswer, ControlNeeded};
use super::evidence::{Evidence, Naming};
use super::marks::{MarkList, Marks, segment_letters};
use super::names::{Reason, Verdict};
use super::phrases::Sentences;
use super::url_parts::{UrlParts, stem};
use crate::rdf::Webpage;

/// The most words of prose on a page that a piece of its code gives away as a wall or as parked.
const CODE_MARK_WORDS: usize = 250;

/// A verdict with its evidence.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Judgement {
    pub reason: Reason,
    /// For a `moved` IRI, the end of the permanent redirects that start its chain.
    pub replacement: Option<String>,
}

impl Judgement {
    /// The verdict that the reason belongs to.
    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }
}

impl Evidence<'_> {
    /// Judges the attempt by the controls in `answers`. The error names one more control to make first.
    pub fn judge(&self, marks: &Marks, answers: &[ControlAnswer]) -> Result<Judgement, ControlNeeded> {
        self.reason(marks, Some(answers)).map(|reason| self.conclude(reason))
    }

    /// Judges the attempt by its own evidence.
    pub fn judge_without_controls(&self, marks: &Marks) -> Judgement {
        self.conclude(self.reason(marks, None).expect("no control is asked for"))
    }

    /// Whether the final response tests whether the client is a person.
    pub fn is_challenge(&self, marks: &Marks) -> bool {
        self.shows_challenge(marks, &self.sentences())
    }

    fn conclude(&self, reason: Reason) -> Judgement {
        let permanent = self.redirects.iter().take_while(|redirect| redirect.is_permanent());
        // A chain that comes back to its start, as after setting a cookie, has not moved.
        let comes_back = || self.redirects.last().is_some_and(|last| last.target == self.seed);
        match permanent.last().filter(|last| last.target != self.seed && !comes_back()) {
            Some(last) if reason.verdict() == Verdict::Alive => {
                Judgement { reason: Reason::PermanentRedirect, replacement: Some(last.target.to_owned()) }
            }
            _ => Judgement { reason, replacement: None },
        }
    }

    fn reason(&self, marks: &Marks, answers: Option<&[ControlAnswer]>) -> Result<Reason, ControlNeeded> {
        let answer = match (self.status, self.failure, self.headers) {
            (Some(304), None, None) => Reason::NotModified,
            (Some(300..=399), None, None) => Reason::TargetUnknown,
            _ => Reason::of_answer(self.status, self.failure),
        };
        if self.redirects.is_empty() && self.content.is_none() && self.headers.is_none() {
            return Ok(answer);
        } else if answer == Reason::Success && self.naming == Naming::InPlainRdf {
            return Ok(Reason::DescribesItself);
        }
        let sentences = self.sentences();
        if self.shows_challenge(marks, &sentences) {
            return Ok(Reason::Challenge);
        } else if answer.verdict() == Verdict::Blocked {
            return Ok(answer);
        }
        // A sign-in page that is itself missing hides nothing.
        let wall = || self.wall(marks, &sentences).filter(|_| answer.verdict() != Verdict::Gone);
        // A script may yet replace the title of an empty page.
        let says_not_found = || {
            !self.content.is_some_and(BodyContent::is_blank_shell)
                && sentences.say(marks, MarkList::NotFound, Some(MarkList::NotFoundWeak))
        };
        match wall().or_else(|| self.parking(marks, &sentences)) {
            Some(reason) => Ok(reason),
            None if answer != Reason::Success => Ok(answer),
            None if says_not_found() => Ok(Reason::SaysNotFound),
            None => self.reason_for_success(marks, answers),
        }
    }

    /// Judges a 2xx that has no mark.
    fn reason_for_success(&self, marks: &Marks, answers: Option<&[ControlAnswer]>) -> Result<Reason, ControlNeeded> {
        let seed = self.start();
        let is_shell = self.content.is_some_and(|content| content.is_shell());
        let is_named =
            || self.naming == Naming::InPage || self.content.is_some_and(|page| page.has_anchor(seed.name()));
        // A page that lies elsewhere cannot have taken the seed's name from its own URL.
        if !is_shell && self.is_sent_elsewhere() && !self.end().has_name_of(seed) && is_named() {
            return Ok(Reason::DescribesItself);
        }
        let sent_away = self.sent_away(marks);
        if !is_shell && (sent_away.is_some() || seed.may_mean_home()) {
            return Ok(sent_away.unwrap_or(Reason::Success));
        }
        let compared = answers.map(|answers| control::compare(self, answers)).transpose()?.flatten();
        Ok(match compared {
            Some((control, true)) if !is_shell && control.shows(seed) => Reason::Success,
            Some((_, true)) => self.reason_for_catch_all(marks),
            Some((_, false)) => sent_away.unwrap_or(Reason::UnlikeControl),
            None if is_shell && self.naming == Naming::Absent && !seed.may_mean_home() => {
                sent_away.unwrap_or(Reason::ScriptShell)
            }
            None => sent_away.unwrap_or(Reason::Success),
        })
    }

    /// Judges a page that every name gets. It is no article, so weaker marks are enough to say what it is.
    fn reason_for_catch_all(&self, marks: &Marks) -> Reason {
        let Some(content) = self.content else { return Reason::SameAsControl };
        let sentences = Sentences::with_whole_text(content, self.start());
        let short_page = content.short_page();
        let waits_for_script =
            |page: &Webpage| page.has_script && marks.matches(MarkList::ScriptNeeded, &page.main_text);
        if short_page.is_some_and(|page| page.has_password_field) {
            Reason::SignIn
        } else if short_page.is_some_and(|page| marks.matches(MarkList::CaptchaCode, &page.code))
            || sentences.include(marks, MarkList::Challenge, MarkList::ChallengeWeak)
        {
            Reason::Challenge
        } else if sentences.include(marks, MarkList::Parked, MarkList::ParkedWeak) {
            Reason::SaysParked
        } else if content.is_shell() || short_page.is_some_and(waits_for_script) {
            Reason::ScriptShell
        } else {
            Reason::SameAsControl
        }
    }

    /// Whether a link below the root is sent to an error page, or to a home page of its own domain.
    fn sent_away(&self, marks: &Marks) -> Option<Reason> {
        let seed = self.start();
        let end = self.end();
        if !self.is_sent_elsewhere() || seed.may_mean_home() {
            return None;
        }
        if end.is_home() && end.shares_domain_with(seed) {
            // A section or a language may have become a site of its own: /blog is now blog.example.org.
            let name = stem(seed.name());
            let is_promoted =
                end.host != seed.host && end.host.split('.').any(|label| label.eq_ignore_ascii_case(name));
            return (!is_promoted).then_some(Reason::SentHome);
        }
        // Only a whole path or a file named 404 counts, since /rooms/404 and /docs/error are real pages.
        let path: String = end.segments_below_home().map(segment_letters).collect();
        let is_404_file = end.name().starts_with("404.") && !seed.path.contains("404");
        let is_error_page =
            is_404_file || marks.matches(MarkList::ErrorPageName, &path) || end.query.starts_with("aspxerrorpath=");
        (is_error_page && !end.has_name_of(seed) && !seed.query.contains("404")).then_some(Reason::SentToErrorPage)
    }

    fn sentences(&self) -> Sentences {
        self.content.map(|content| Sentences::new(content, self.start())).unwrap_or_default()
    }

    fn has_code(&self, marks: &Marks, section: MarkList) -> bool {
        let page = self.content.and_then(|content| content.webpage.as_ref());
        page.is_some_and(|page| page.prose_words <= CODE_MARK_WORDS && marks.matches(section, &page.code))
    }

    fn shows_challenge(&self, marks: &Marks, sentences: &Sentences) -> bool {
        let mut line = String::new();
        let has_header = self.headers.into_iter().flatten().any(|(name, value)| {
            line.clear();
            line.extend([name.as_str(), ": ", value.to_str().unwrap_or_default()]);
            marks.matches(MarkList::ChallengeHeader, &line)
        });
        // A weak mark is an everyday phrase, so it needs an error status, a script, or little else beside it.
        let page = self.content.and_then(|content| content.webpage.as_ref());
        let is_suspect = self.status != Some(200) || page.is_some_and(|page| page.has_script) || sentences.is_bare();
        let weak = is_suspect.then_some(MarkList::ChallengeWeak);
        let is_refusal = self.status.is_some_and(|status| status >= 400 && !matches!(status, 404 | 410));
        has_header
            || is_refusal && sentences.include(marks, MarkList::Challenge, MarkList::ChallengeWeak)
            || self.has_code(marks, MarkList::ChallengeCode)
            || self.is_sent_to(marks, MarkList::ChallengeUrl)
            || sentences.say(marks, MarkList::Challenge, weak)
    }

    fn parking(&self, marks: &Marks, sentences: &Sentences) -> Option<Reason> {
        let seed = self.start();
        let leads_to_service = self
            .redirects
            .iter()
            .map(|redirect| UrlParts::new(redirect.target))
            .any(|place| marks.matches(MarkList::ParkingUrl, place.address) && !place.shares_domain_with(seed));
        let reason = if leads_to_service || self.has_code(marks, MarkList::ParkingCode) {
            Reason::ParkingService
        } else if sentences.say(marks, MarkList::Parked, Some(MarkList::ParkedWeak)) {
            Reason::SaysParked
        } else {
            return None;
        };
        // A seller's own pages are alive.
        (!marks.matches(MarkList::ParkingUrl, seed.address)).then_some(reason)
    }
}
