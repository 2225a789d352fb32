//! One pass over a page's tags for its script blocks, base and title.

use std::sync::LazyLock;

use html5gum::emitters::callback::CallbackEvent;
use regex::bytes::Regex;

use super::tokens::tokenize;
use super::webpage::WebpageBuilder;
use crate::rdf::Format;
use crate::rdf::sniff::pattern;

const TITLE_CHARS: usize = 200;
const ATTRIBUTES: [&[u8]; 2] = [b"type", b"href"];

/// What a page says, as it is written.
#[derive(Default)]
pub(super) struct ScannedPage {
    /// Each JSON-LD block, and its offset.
    pub scripts: Vec<(usize, Vec<u8>)>,
    pub base: Option<String>,
    pub title: Option<String>,
    /// The most attributes of one element.
    pub attributes: usize,
    /// Whether there is Microdata.
    pub has_items: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Tag {
    Script,
    Base,
    Title,
    /// Where an image begins, whose title is not the page's.
    Svg,
    /// `html` or `body`, which gathers the attributes of all tags of its name.
    Gathering,
    #[default]
    Other,
}

#[derive(Default)]
struct PageScanner {
    page: ScannedPage,
    tag: Tag,
    has_met_svg: bool,
    /// The open tag's values of [`ATTRIBUTES`], and which of them comes next.
    values: [Option<String>; 2],
    next_value: Option<usize>,
    attributes: usize,
    gathered: usize,
    /// Where the open tag ends.
    offset: usize,
}

/// Scans `html`; all of it if `is_whole` or for a `webpage`, else only as far as there can be something to find.
pub(super) fn scan(html: &[u8], is_whole: bool, mut webpage: Option<&mut WebpageBuilder>) -> ScannedPage {
    let is_whole = is_whole || webpage.is_some();
    // The plus sign is sometimes written as a character reference.
    static WANTED: LazyLock<Regex> = LazyLock::new(|| pattern(r"/ld[+&]|<base|</title"));
    let last = if is_whole { html.len() } else { WANTED.find_iter(html).last().map_or(0, |found| found.end()) };
    let mut scanner = PageScanner::default();
    tokenize(html, &mut |event, span| {
        let is_past = matches!(event, CallbackEvent::OpenStartTag { .. }) && span.start > last;
        if let Some(webpage) = &mut webpage {
            webpage.take(&event);
        }
        scanner.take(event, span.end);
        is_past.then_some(())
    });
    scanner.page
}

impl PageScanner {
    fn take(&mut self, event: CallbackEvent<'_>, end: usize) {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                self.tag = match name {
                    b"script" => Tag::Script,
                    b"base" => Tag::Base,
                    b"title" if !self.has_met_svg => Tag::Title,
                    b"svg" => Tag::Svg,
                    b"html" | b"body" => Tag::Gathering,
                    _ => Tag::Other,
                };
                self.values = [None, None];
                self.attributes = 0;
            }
            CallbackEvent::AttributeName { name } => {
                self.attributes += 1;
                self.gathered += usize::from(self.tag == Tag::Gathering);
                self.page.attributes = self.page.attributes.max(self.attributes).max(self.gathered);
                self.page.has_items |= name == b"itemscope";
                let index = ATTRIBUTES.iter().position(|wanted| self.tag != Tag::Other && *wanted == name);
                self.next_value = index.filter(|&index| self.values[index].is_none());
            }
            CallbackEvent::AttributeValue { value } => {
                if let Some(index) = self.next_value.take() {
                    self.values[index] = Some(String::from_utf8_lossy(value.trim_ascii()).into_owned());
                }
            }
            CallbackEvent::CloseStartTag { .. } => {
                self.offset = end;
                self.close_start_tag();
            }
            CallbackEvent::String { value } => match self.tag {
                Tag::Script if !value.trim_ascii().is_empty() => self.page.scripts.push((self.offset, value.to_vec())),
                Tag::Title if self.page.title.is_none() => {
                    let text = String::from_utf8_lossy(value);
                    let words = text.split_whitespace().flat_map(|word| [" ", word]).skip(1);
                    let title: String =
                        words.flat_map(str::chars).filter(|c| !c.is_control()).take(TITLE_CHARS).collect();
                    self.page.title = Some(title).filter(|title| !title.is_empty());
                }
                _ => {}
            },
            CallbackEvent::EndTag { .. } => self.tag = Tag::Other,
            _ => {}
        }
    }

    fn close_start_tag(&mut self) {
        let [media_type, href] = std::mem::take(&mut self.values);
        let format = media_type.as_deref().and_then(Format::from_media_type);
        match self.tag {
            Tag::Script if format != Some(Format::JsonLd) => self.tag = Tag::Other,
            Tag::Base if self.page.base.is_none() => self.page.base = href,
            Tag::Svg => self.has_met_svg = true,
            _ => {}
        }
    }
}
