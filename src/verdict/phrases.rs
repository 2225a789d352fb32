//! Whether a page says something of itself, as opposed to writing about it.
//!
//! A mark must be a whole sentence, and the less prominent its place, the shorter the page must be.

use percent_encoding::percent_decode_str;

use super::content::BodyContent;
use super::marks::{MarkList, Marks, letters};
use super::url_parts::UrlParts;
use crate::iri;
use crate::rdf::count_words;

/// The most words of prose on a page whose title is a mark. It leaves room for a site's menus and cookie notice.
const TITLED_WORDS: usize = 500;
/// The most words of prose on a page whose first heading is a mark.
const BRIEF_WORDS: usize = 150;
/// The most words of prose on a page with a weak mark, or with a mark in a less prominent place.
const SHORT_WORDS: usize = 60;
/// The most words of prose on a page whose own URL spells out the mark, or whose text has only a weak one.
const BARE_WORDS: usize = 12;
/// A part of a title with more words than this is a subtitle, and not a site's name.
const SITE_NAME_WORDS: usize = 5;
const SENTENCE_BYTES: usize = 400;

/// A sentence in the form that marks match.
struct Sentence {
    letters: String,
    position: Prominence,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Prominence {
    Title,
    FirstHeading,
    /// Another heading, a part of a title that has more to say, or the text.
    Elsewhere,
}

/// The sentences of a page that may be marks.
#[derive(Default)]
pub(super) struct Sentences {
    sentences: Vec<Sentence>,
    words: usize,
    /// The letters of the path that was asked for.
    path: String,
    /// Whether a home page was asked for, which is no article about a phrase.
    is_home: bool,
}

impl Sentences {
    pub fn new(content: &BodyContent, seed: UrlParts) -> Self {
        let short_text = content.short_text.as_deref();
        let text_words =
            short_text.map(|text| text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).count());
        let words =
            content.webpage.as_ref().map(|page| page.prose_words).or(text_words.filter(|&words| words <= BARE_WORDS));
        let Some(words) = words.filter(|&words| words <= TITLED_WORDS) else { return Self::default() };
        let path = letters(&percent_decode_str(seed.path).decode_utf8_lossy());
        let mut found = Self { sentences: Vec::new(), words, path, is_home: seed.may_mean_home() };
        let Some(page) = &content.webpage else {
            // The quotes and brackets are those of a message in JSON or XML.
            short_text
                .unwrap_or_default()
                .split(['"', '<', '>', '\n'])
                .for_each(|part| found.add(part, Prominence::Elsewhere, seed));
            return found;
        };
        found.add_headline(&content.title, Prominence::Title, seed);
        for (index, heading) in page.headings.iter().enumerate() {
            found.add_headline(
                heading,
                if index == 0 { Prominence::FirstHeading } else { Prominence::Elsewhere },
                seed,
            );
        }
        if words <= SHORT_WORDS {
            page.main_text.lines().take(SHORT_WORDS).for_each(|line| found.add(line, Prominence::Elsewhere, seed));
        }
        found
    }

    /// The sentences of a page that cannot be an article, with those of its text however long that is.
    pub fn with_whole_text(content: &BodyContent, seed: UrlParts) -> Self {
        let mut found = Self::new(content, seed);
        if let Some(page) = content.webpage.as_ref().filter(|page| page.prose_words > SHORT_WORDS) {
            page.main_text.lines().take(SHORT_WORDS).for_each(|line| found.add(line, Prominence::Elsewhere, seed));
        }
        found
    }

    /// Whether a `strong` mark stands anywhere, or a `weak` one in the title, whatever the page's length.
    pub fn include(&self, marks: &Marks, strong: MarkList, weak: MarkList) -> bool {
        self.sentences.iter().any(|Sentence { letters, position }| {
            marks.matches(strong, letters) || *position == Prominence::Title && marks.matches(weak, letters)
        })
    }

    /// Whether the page has hardly any words beside these sentences.
    pub fn is_bare(&self) -> bool {
        self.words <= BARE_WORDS
    }

    /// Whether the page says one of the `strong` marks, or is short enough for a `weak` one.
    pub fn say(&self, marks: &Marks, strong: MarkList, weak: Option<MarkList>) -> bool {
        self.sentences.iter().any(|Sentence { letters, position }| {
            // An article about a phrase tends to have the phrase in its URL.
            let is_topic = self.path.contains(letters) || (letters.contains("404") && self.path.contains("404"));
            let (strong_limit, weak_limit) = match position {
                _ if is_topic => (BARE_WORDS, None),
                Prominence::Title if self.is_home => (TITLED_WORDS, Some(BRIEF_WORDS)),
                Prominence::Title => (TITLED_WORDS, Some(SHORT_WORDS)),
                Prominence::FirstHeading => (BRIEF_WORDS, Some(SHORT_WORDS)),
                Prominence::Elsewhere => (SHORT_WORDS, Some(BARE_WORDS)),
            };
            let weak = weak.filter(|_| weak_limit.is_some_and(|limit| self.words <= limit));
            self.words <= strong_limit && marks.matches(strong, letters)
                || weak.is_some_and(|weak| marks.matches(weak, letters))
        })
    }

    /// Adds a title or heading, which often has the site's name beside a bar or a dash.
    fn add_headline(&mut self, text: &str, position: Prominence, seed: UrlParts) {
        let text = [" - ", " :: ", " / "].iter().fold(text.to_owned(), |text, separator| text.replace(separator, "|"));
        let parts: Vec<_> = text.split(['|', '｜', '_', '–', '—', '·', '•', '»', '›']).collect();
        let long_parts = parts.iter().filter(|part| count_words(part) > SITE_NAME_WORDS).count();
        for part in &parts {
            let has_subtitle = long_parts > usize::from(count_words(part) > SITE_NAME_WORDS);
            self.add(part, if has_subtitle { Prominence::Elsewhere } else { position }, seed);
            if let Some((_site, rest)) = part.rsplit_once(": ") {
                self.add(rest, Prominence::Elsewhere, seed);
            }
        }
    }

    fn add(&mut self, text: &str, position: Prominence, seed: UrlParts) {
        let domain = iri::pld(seed.host);
        let text = text[..text.floor_char_boundary(8 * SENTENCE_BYTES)].to_lowercase();
        // The page may call itself by the host's name, or by any name above that down to the pay-level domain.
        let names = std::iter::successors(Some(seed.host), |name| Some(name.split_once('.')?.1));
        let text =
            names.take_while(|name| name.len() > domain.len()).fold(text, |text, name| text.replace(name, domain));
        let text = text.replace(&format!("www.{domain}"), domain).replace(domain, "domain");
        let text = text.replace(". ", "!");
        let sentences: Vec<_> =
            text.split(['!', '。', '！', '।']).filter(|sentence| !sentence.trim().is_empty()).collect();
        // A headline of several sentences has more to say than the mark, unless they are a word each.
        let is_alone = sentences.iter().filter(|sentence| count_words(sentence) > 1).count() <= 1;
        let position = if is_alone { position } else { Prominence::Elsewhere };
        for sentence in sentences.into_iter().filter(|sentence| sentence.len() <= SENTENCE_BYTES) {
            let letters = letters(sentence);
            self.sentences.extend((!letters.is_empty()).then_some(Sentence { letters, position }));
        }
    }
}
