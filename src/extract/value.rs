//! Reduces the wikitext of a parameter to a list of items with no markup.

use std::sync::LazyLock;

use regex::Regex;

use super::dates::Date;
use super::templates::{self, Meaning, Point};
use crate::formats::wiki::external_links;
use crate::formats::wiki::markup::{Call, Node};
use crate::formats::wiki::site::{MAIN, Site};

/// Words that may stand between the links of a list.
const CONJUNCTIONS: [&str; 10] = ["and", "or", "und", "oder", "et", "y", "e", "en", "och", "и"];

/// Emphasis, the brackets and address of an external link, and switches such as `__NOTOC__`.
static INLINE_MARKUP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"'{2,}|\[(?:(?i)https?:)?//[^\s\]]*\s*(?<label>[^\]]*)\]|__[A-Z]+__").expect("a fixed pattern")
});

/// One line of a value, or one member of its list.
#[derive(Debug, Default)]
pub struct Item {
    /// What a reader sees.
    text: String,
    /// Whether some of the text comes from a template that is not known here.
    is_incomplete: bool,
    /// Whether there are words outside its links and parentheses.
    has_other_words: bool,
    /// The number of parentheses that are open.
    depth: usize,
    /// The titles of the articles that it links to, outside parentheses.
    pub links: Vec<String>,
    /// The web addresses in it.
    pub addresses: Vec<String>,
    /// The dates that templates give.
    pub dates: Vec<Date>,
    /// The coordinates that a template gives.
    pub point: Option<Point>,
}

impl Item {
    /// Its text, if that is known whole.
    pub fn text(&self) -> Option<&str> {
        let has_markup = ["{", "}", "[[", "]]", "<ref", "</", "<!--"].iter().any(|mark| self.text.contains(mark));
        (!self.is_incomplete && !has_markup && self.text.contains(char::is_alphanumeric)).then_some(&self.text)
    }

    /// Its text up to a remark in parentheses, such as the year of a figure.
    pub fn main_text(&self) -> Option<&str> {
        self.text()?.split('(').next().map(str::trim)
    }

    /// Whether its links are all that it says.
    pub fn is_only_links(&self) -> bool {
        !self.links.is_empty() && !self.has_other_words
    }

    fn push_words(&mut self, text: &str) {
        for run in text.split_inclusive(['(', ')']) {
            let mut words = run.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
            self.has_other_words |= self.depth == 0 && words.any(|word| !CONJUNCTIONS.contains(&word));
            self.depth = (self.depth + usize::from(run.ends_with('('))).saturating_sub(run.ends_with(')').into());
        }
        self.text.push_str(text);
    }

    fn finish(mut self) -> Self {
        let text = INLINE_MARKUP.replace_all(&self.text, "$label");
        let text = html_escape::decode_html_entities(&text).replace(['\u{ad}', '\u{200B}'], "");
        let text = itertools::join(text.split_whitespace(), " ").replace(" ()", "");
        self.text = text.trim_end_matches([',', ';', ' ']).into();
        self
    }
}

/// The items of a value. References are left out.
pub fn items(value: &[Node<'_>], site: &Site) -> Vec<Item> {
    let mut list = ItemList { site, done: Vec::new(), item: Item::default() };
    list.add(value);
    list.end_item();
    list.done
}

struct ItemList<'a> {
    site: &'a Site,
    done: Vec<Item>,
    item: Item,
}

impl ItemList<'_> {
    fn add(&mut self, nodes: &[Node<'_>]) {
        let mut follows_link = false;
        for node in nodes {
            match node {
                Node::Text(text) => self.add_text(text, follows_link),
                Node::Link(link) => self.add_link(link),
                Node::Template(template) => self.add_template(template),
                Node::Tag("br" | "hr" | "li" | "p" | "div") => self.end_item(),
                Node::Tag(_) | Node::Reference(_) | Node::Gallery(_) => {}
            }
            follows_link = matches!(node, Node::Link(_));
        }
    }

    fn add_text(&mut self, mut text: &str, follows_link: bool) {
        if follows_link {
            // Letters that touch a link, as in `[[river]]s`, are part of its label.
            let rest = text.trim_start_matches(char::is_alphabetic);
            self.item.text.push_str(&text[..text.len() - rest.len()]);
            text = rest;
        }
        for (number, mut line) in text.split('\n').enumerate() {
            let starts_line = number > 0 || self.item.text.trim().is_empty() && line.trim_start().starts_with('*');
            if starts_line {
                self.end_item();
                line = line.trim_start().trim_start_matches(['*', '#', ':', ';']);
            }
            if line.contains("//") {
                external_links(&[Node::Text(line)], &mut |address| self.item.addresses.push(address.into()));
            }
            self.item.push_words(line);
        }
    }

    fn add_link(&mut self, link: &Call<'_>) {
        let title = self.site.title(link.name);
        if title.as_ref().is_some_and(|title| title.namespace != MAIN) && !link.name.starts_with(':') {
            return;
        }
        self.item
            .links
            .extend(title.filter(|title| title.namespace == MAIN && self.item.depth == 0).map(|title| title.name));
        match link.parameters.last() {
            Some(label) => {
                self.item.text.extend(label.name.into_iter().flat_map(|name| [name, "="]));
                for part in items(&label.value, self.site) {
                    self.item.is_incomplete |= part.is_incomplete;
                    self.item.text.push_str(&part.text);
                }
            }
            None => self.item.text.push_str(link.name.trim_start_matches(':')),
        }
    }

    fn add_template(&mut self, template: &Call<'_>) {
        match templates::meaning(template, &self.site.language) {
            Meaning::Nothing => {}
            Meaning::Unknown => self.item.is_incomplete |= self.item.depth == 0,
            Meaning::Break => self.end_item(),
            Meaning::Text(text) => self.item.push_words(&text),
            Meaning::Content(nodes) => self.add(nodes),
            Meaning::List => {
                for member in template.positional() {
                    self.end_item();
                    self.add(member);
                }
                self.end_item();
            }
            Meaning::Date(date) => {
                self.item.push_words(date.literal().value());
                self.item.dates.push(date);
            }
            Meaning::Point(point) => self.item.point = Some(point),
            Meaning::Address(address) => {
                self.item.push_words(&address);
                self.item.addresses.push(address);
            }
        }
    }

    fn end_item(&mut self) {
        let item = std::mem::take(&mut self.item);
        if !item.text.trim().is_empty() || !item.links.is_empty() || item.point.is_some() {
            self.done.push(item.finish());
        }
    }
}
