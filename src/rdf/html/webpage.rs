//! What a page shows to a person and where it points, collected from its tags in one pass.

use html5gum::emitters::callback::CallbackEvent;

use crate::rdf::format::Format;

const MAX_LINKS: usize = 16;
const MAX_HEADINGS: usize = 3;
/// The limit on each of the texts that are only searched for marks or compared.
const SAMPLE_BYTES: usize = 32 << 10;
const SCRIPT_BYTES: usize = 2 << 10;
/// The `id`s of the elements that script frameworks fill.
const MOUNT_IDS: [&[u8]; 8] = [b"app", b"root", b"__next", b"__nuxt", b"___gatsby", b"q-app", b"react-root", b"svelte"];

/// An HTML page, apart from its statements.
#[derive(Clone, Debug, Default)]
pub struct Webpage {
    /// The targets of `link` elements that may lead to RDF, each with the rank that [`Format::rdf_relation`] gives it.
    pub rdf_links: Vec<(usize, String)>,
    /// The `content` of the first `meta` refresh outside `noscript`.
    pub refresh: Option<String>,
    /// The target of `<link rel="canonical">`.
    pub canonical: Option<String>,
    /// What the page's references are resolved against, if it has a `base` element.
    pub base: Option<String>,
    /// The visible text, with a line for each block and single spaces between words.
    pub text: String,
    /// The start of the visible text outside menus, headers and footers.
    pub main_text: String,
    /// How many words of the main text are not in links.
    pub prose_words: usize,
    /// The first headings outside menus and footers.
    pub headings: Vec<String>,
    /// What tells pages apart besides their text: descriptions, hidden text, and the sources of images and frames.
    pub details: String,
    /// The starts of scripts, and the values of `id`, `src` and `action` attributes.
    pub code: String,
    /// The `id`s of elements and the `name`s of anchors, one a line.
    pub anchors: String,
    /// Whether it runs a script.
    pub has_script: bool,
    /// Whether it has an empty element of the kind that script frameworks fill.
    pub has_empty_mount: bool,
    /// Whether it asks for a password.
    pub has_password_field: bool,
}

/// The number of words in a text. In scripts that have no spaces, two characters count as a word.
pub fn count_words(text: &str) -> usize {
    let unspaced =
        |word: &str| word.chars().filter(|c| matches!(c, '\u{e00}'..='\u{17ff}' | '\u{3040}'..='\u{9fff}')).count();
    text.split_whitespace().map(|word| if word.is_ascii() { 1 } else { (unspaced(word) / 2).max(1) }).sum()
}

#[derive(Clone, Copy)]
enum Attribute {
    Id,
    Name,
    Source,
    Href,
    Type,
    Rel,
    Title,
    Content,
    HttpEquiv,
    Style,
    Hidden,
}

/// Builds a [`Webpage`] from a tokeniser's events.
#[derive(Default)]
pub(super) struct WebpageBuilder {
    page: Webpage,
    /// Whether a tag was met that other XML has no use for.
    is_html: bool,
    tag: Vec<u8>,
    values: [Vec<u8>; Attribute::Hidden as usize + 1],
    next_value: Option<Attribute>,
    is_hidden_tag: bool,
    /// The name of the hidden element that is open.
    hidden_name: Vec<u8>,
    /// How many elements of that name are open, itself included.
    hidden_depth: usize,
    menus: usize,
    headers: usize,
    in_link: bool,
    in_heading: bool,
    /// The name of the mount element that is open, while it has had no text to speak of.
    mount: Option<Vec<u8>>,
}

impl WebpageBuilder {
    /// The page, unless it is some other XML.
    pub fn finish(mut self, is_declared_html: bool) -> Option<Webpage> {
        self.page.text.truncate(self.page.text.trim_end().len());
        self.page.headings.retain(|heading| !heading.trim().is_empty());
        (self.is_html || is_declared_html).then_some(self.page)
    }

    pub fn take(&mut self, event: &CallbackEvent<'_>) {
        match *event {
            CallbackEvent::OpenStartTag { name } => {
                name.clone_into(&mut self.tag);
                self.values.iter_mut().for_each(Vec::clear);
                self.is_hidden_tag = name == b"template";
            }
            CallbackEvent::AttributeName { name } => {
                self.next_value = attribute(name);
                self.is_hidden_tag |= matches!(self.next_value, Some(Attribute::Hidden));
            }
            CallbackEvent::AttributeValue { value } => {
                if let Some(attribute) = self.next_value.take() {
                    value.trim_ascii().clone_into(&mut self.values[attribute as usize]);
                }
            }
            CallbackEvent::CloseStartTag { .. } => {
                self.note_attributes();
                self.open();
            }
            CallbackEvent::EndTag { name } => self.close(name),
            CallbackEvent::String { value } => self.add_text(value),
            CallbackEvent::Doctype { name, .. } => self.is_html |= name == b"html",
            _ => {}
        }
    }

    fn note_attributes(&mut self) {
        let page = &mut self.page;
        let values = &self.values;
        let bytes = |attribute: Attribute| values[attribute as usize].as_slice();
        let text = |attribute: Attribute| String::from_utf8_lossy(bytes(attribute));
        let is = |attribute: Attribute, wanted: &str| bytes(attribute).eq_ignore_ascii_case(wanted.as_bytes());
        sample(&mut page.anchors, bytes(Attribute::Id));
        sample(&mut page.code, bytes(Attribute::Id));
        sample(&mut page.code, bytes(Attribute::Source));
        match self.tag.as_slice() {
            b"a" => sample(&mut page.anchors, bytes(Attribute::Name)),
            b"img" | b"iframe" | b"frame" | b"video" | b"audio" | b"source" | b"embed" | b"object" => {
                sample(&mut page.details, bytes(Attribute::Source))
            }
            b"input" => page.has_password_field |= is(Attribute::Type, "password"),
            b"script" => page.has_script |= !text(Attribute::Type).contains("json"),
            b"meta" if is(Attribute::HttpEquiv, "refresh") => {
                page.refresh.get_or_insert_with(|| text(Attribute::Content).into_owned());
            }
            b"meta" if ["description", "og:title", "citation_title"].iter().any(|name| is(Attribute::Name, name)) => {
                sample(&mut page.details, bytes(Attribute::Content))
            }
            b"link" if bytes(Attribute::Href).is_empty() => {}
            b"link" if is(Attribute::Rel, "canonical") => page.canonical = Some(text(Attribute::Href).into_owned()),
            b"link" if page.rdf_links.len() < MAX_LINKS => {
                let relation =
                    Format::rdf_relation(&text(Attribute::Rel), &text(Attribute::Type), &text(Attribute::Title));
                page.rdf_links.extend(relation.map(|relation| (relation, text(Attribute::Href).into_owned())));
            }
            _ => {}
        }
    }

    fn open(&mut self) {
        let tag = self.tag.as_slice();
        let style = &self.values[Attribute::Style as usize];
        let is_hidden = self.is_hidden_tag
            || [&b"display:none"[..], b"display: none"].iter().any(|rule| memchr::memmem::find(style, rule).is_some());
        // Only elements that always have an end tag can hide text, or the rest of the page would be lost.
        let has_end_tag =
            matches!(tag, b"div" | b"span" | b"section" | b"template" | b"dialog" | b"h1" | b"h2" | b"h3");
        if self.hidden_depth > 0 {
            self.hidden_depth += usize::from(self.hidden_name == tag);
        } else if is_hidden && has_end_tag {
            self.hidden_name = tag.to_vec();
            self.hidden_depth = 1;
        }
        let is_mount = matches!(tag, b"app-root" | b"ng-view" | b"router-view")
            || MOUNT_IDS.contains(&self.values[Attribute::Id as usize].as_slice());
        self.mount = is_mount.then(|| tag.to_vec());
        match tag {
            b"html" | b"head" | b"body" | b"meta" | b"h1" => self.is_html = true,
            b"nav" | b"footer" | b"aside" | b"select" => self.menus += 1,
            b"header" => self.headers += 1,
            b"a" => self.in_link = !self.values[Attribute::Href as usize].is_empty(),
            _ => {}
        }
        if matches!(tag, b"h1" | b"h2" | b"h3") && self.menus == 0 && self.hidden_depth == 0 {
            self.in_heading = self.page.headings.len() < MAX_HEADINGS;
            self.page.headings.extend(self.in_heading.then(String::new));
        }
        if !is_inline(tag) {
            self.end_line();
        }
    }

    fn close(&mut self, tag: &[u8]) {
        self.tag.clear();
        self.page.has_empty_mount |= self.mount.take().is_some_and(|mount| mount == tag);
        if self.hidden_depth > 0 && self.hidden_name == tag {
            self.hidden_depth -= 1;
        }
        match tag {
            b"nav" | b"footer" | b"aside" | b"select" => self.menus = self.menus.saturating_sub(1),
            b"header" => self.headers = self.headers.saturating_sub(1),
            b"a" => self.in_link = false,
            b"h1" | b"h2" | b"h3" => self.in_heading = false,
            _ => {}
        }
        if !is_inline(tag) {
            self.end_line();
        }
    }

    fn end_line(&mut self) {
        for text in [&mut self.page.text, &mut self.page.main_text] {
            text.truncate(text.trim_end().len());
            if !text.is_empty() {
                text.push('\n');
            }
        }
        if let Some(heading) = self.page.headings.last_mut().filter(|_| self.in_heading) {
            push_words(heading, " ");
        }
    }

    fn add_text(&mut self, bytes: &[u8]) {
        match self.tag.as_slice() {
            b"script" => return sample(&mut self.page.code, &bytes[..bytes.len().min(SCRIPT_BYTES)]),
            b"style" | b"noscript" | b"title" | b"iframe" | b"noembed" | b"textarea" => return,
            _ if self.hidden_depth > 0 => return sample(&mut self.page.details, bytes.trim_ascii()),
            _ => {}
        }
        let page = &mut self.page;
        let text = String::from_utf8_lossy(bytes);
        push_words(&mut page.text, &text);
        let start = &text[..text.floor_char_boundary(SAMPLE_BYTES)];
        if let Some(heading) =
            page.headings.last_mut().filter(|heading| self.in_heading && heading.len() < SCRIPT_BYTES)
        {
            push_words(heading, start);
        }
        if self.menus + self.headers == 0 && page.main_text.len() < SAMPLE_BYTES {
            push_words(&mut page.main_text, start);
            page.prose_words += if self.in_link { 0 } else { count_words(start) };
        }
        // A mount may hold a word or two, such as "Loading".
        self.mount.take_if(|_| count_words(start) > 2);
    }
}

fn attribute(name: &[u8]) -> Option<Attribute> {
    Some(match name {
        b"id" => Attribute::Id,
        b"name" | b"property" => Attribute::Name,
        b"src" | b"data" | b"action" => Attribute::Source,
        b"href" => Attribute::Href,
        b"type" => Attribute::Type,
        b"rel" => Attribute::Rel,
        b"title" => Attribute::Title,
        b"content" => Attribute::Content,
        b"http-equiv" => Attribute::HttpEquiv,
        b"style" => Attribute::Style,
        b"hidden" => Attribute::Hidden,
        _ => return None,
    })
}

fn is_inline(tag: &[u8]) -> bool {
    matches!(
        tag,
        b"a" | b"span"
            | b"b"
            | b"i"
            | b"em"
            | b"strong"
            | b"u"
            | b"s"
            | b"q"
            | b"small"
            | b"big"
            | b"font"
            | b"code"
            | b"tt"
            | b"kbd"
            | b"abbr"
            | b"cite"
            | b"mark"
            | b"sub"
            | b"sup"
            | b"time"
            | b"wbr"
            | b"img"
            | b"script"
    )
}

/// Appends text with each run of white space as one space, and none at the start of a line.
fn push_words(target: &mut String, text: &str) {
    for (index, word) in text.split(char::is_whitespace).enumerate() {
        if index > 0 && !target.is_empty() && !target.ends_with([' ', '\n']) {
            target.push(' ');
        }
        target.push_str(word);
    }
}

/// Appends a line, unless the sample is full.
fn sample(target: &mut String, line: &[u8]) {
    if !line.is_empty() && target.len() < SAMPLE_BYTES {
        target.push_str(&String::from_utf8_lossy(&line[..line.len().min(SAMPLE_BYTES)]));
        target.push('\n');
    }
}
