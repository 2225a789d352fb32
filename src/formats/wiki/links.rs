//! Finds the external links in wikitext, by MediaWiki's rules but without expanding templates.

use std::sync::LazyLock;

use regex::Regex;

use super::markup::{Node, Parameter, parse};
use super::visible::visible;

/// Stands for a template, whose output is unknown. No title or address may hold this character.
const TEMPLATE: char = '\u{1}';

static LINK_START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?i-u)https?://|\[//|^\s*//").expect("a fixed pattern"));

/// Calls `each` with every http or https link, in order. A link with no scheme, `//host`, counts as https.
pub fn links(wikitext: &str, mut each: impl FnMut(&str)) {
    external_links(&parse(&visible(wikitext)), &mut each);
}

/// As [`links`], for text that is parsed already.
pub fn external_links(nodes: &[Node<'_>], each: &mut dyn FnMut(&str)) {
    scan(nodes, false, each);
}

/// Finds the links in a page, a reference or (if `is_value`) a parameter's value, and in all that it holds.
fn scan(nodes: &[Node<'_>], is_value: bool, each: &mut dyn FnMut(&str)) {
    let mut text = String::new();
    let mut nested = Vec::new();
    for node in nodes {
        match node {
            Node::Text(run) => text.push_str(run),
            Node::Template(template) if template.name == "!" => text.push('|'),
            Node::Template(template) if template.name == "=" => text.push('='),
            _ => {
                nested.push((text.len(), node));
                text.push(if matches!(node, Node::Template(_)) { TEMPLATE } else { '<' });
            }
        }
    }
    let mut nested = nested.into_iter().peekable();
    let mut scanner = LinkScanner { text: &text, is_value, bracket_end: 0, label_end: 0 };
    let mut at = 0;
    loop {
        let found = LINK_START.find_at(&text, at);
        while let Some((_, node)) = nested.next_if(|(offset, _)| found.is_none_or(|found| *offset < found.start())) {
            scan_inside(node, each);
        }
        let Some(found) = found else { return };
        let start = if found.as_str().contains(':') { found.start() } else { found.end() - "//".len() };
        at = scanner.link(start, each).max(found.end());
    }
}

fn scan_inside(node: &Node<'_>, each: &mut dyn FnMut(&str)) {
    let parameters: &[Parameter<'_>] = match node {
        Node::Template(template) => &template.parameters,
        Node::Link(link) => &link.parameters,
        Node::Gallery(captions) => captions,
        Node::Reference(content) => return scan(content, false, each),
        Node::Text(_) | Node::Tag(_) => return,
    };
    parameters.iter().for_each(|parameter| scan(&parameter.value, true, each));
}

struct LinkScanner<'a> {
    text: &'a str,
    is_value: bool,
    /// The first `]` or line end after the latest bracketed link.
    bracket_end: usize,
    /// Where the label of the latest bracketed link ends. An address in a label is only text.
    label_end: usize,
}

impl LinkScanner<'_> {
    /// Reads the link at `start`, if it is one, and returns where to go on.
    fn link(&mut self, start: usize, each: &mut dyn FnMut(&str)) -> usize {
        let (before, rest) = self.text.split_at(start);
        if before.ends_with(|letter: char| letter.is_ascii_alphanumeric()) {
            return start;
        }
        let (address, after) = rest.split_at(address_len(rest));
        let end = start + address.len();
        let is_bracketed = before.ends_with('[') && self.open_bracket(end);
        let is_whole_value = self.is_value && before.trim_end().is_empty() && after.trim_start().is_empty();
        let is_relative = address.starts_with("//");
        let is_unfinished = after.starts_with(TEMPLATE)
            && (is_bracketed || address.ends_with(['/', '=', '?', '&', '_', '-', ':', '#', '%', '+']));
        let is_marked = is_bracketed || is_whole_value && (!is_relative || address.contains('.'));
        if is_unfinished || !is_marked && (is_relative || start < self.label_end) {
            return end;
        }
        let address = html_escape::decode_html_entities(address);
        let address = address.split(['<', '>', '\u{a0}']).next().unwrap_or_default();
        if is_relative {
            each(&format!("https:{address}"));
        } else if is_marked {
            each(address);
        } else {
            each(without_punctuation(address));
        }
        end
    }

    /// Whether a bracket that opens before `from` closes on its line.
    fn open_bracket(&mut self, from: usize) -> bool {
        if self.bracket_end < from {
            let rest = &self.text.as_bytes()[from..];
            self.bracket_end = from + memchr::memchr2(b']', b'\n', rest).unwrap_or(rest.len());
        }
        let is_closed = self.text[self.bracket_end..].starts_with(']');
        if is_closed {
            self.label_end = self.bracket_end;
        }
        is_closed
    }
}

/// The length of the address that starts `text`.
fn address_len(text: &str) -> usize {
    let ends = |&(at, letter): &(usize, char)| match letter {
        '[' | ']' | '<' | '>' | '"' | '\u{fffd}' => true,
        // Doubled, these are markup: a table cell, emphasis or a template that is not closed.
        '|' | '\'' | '{' => text[at + 1..].starts_with(letter),
        _ => letter.is_whitespace() || letter.is_ascii_control(),
    };
    text.char_indices().find(ends).map_or(text.len(), |(at, _)| at)
}

/// What ends a bare link's sentence is not part of it, nor is a bracket that it did not open.
fn without_punctuation(address: &str) -> &str {
    let has_bracket = address.contains('(');
    address.trim_end_matches(|letter| ",;\\.:!?".contains(letter) || letter == ')' && !has_bracket)
}

#[cfg(test)]
mod tests {
    #[track_caller]
    fn check(wikitext: &str, expected: &str) {
        let mut found = Vec::new();
        super::links(wikitext, |link| found.push(link.replace("://x.test/", ":")));
        assert_eq!(found.join(" "), expected, "{wikitext}");
    }

    #[test]
    fn bracketed_links_keep_punctuation_and_hide_their_label() {
        check("[http://x.test/a. see http://x.test/b] http://x.test/c", "http:a. http:c");
        check("[//x.test/a A] //x.test/b [//x.test/c", "https:a");
        check("[http://x.test/a''A''] [[http://x.test/b B]]", "http:a http:b");
        check("[http://x.test/a.\n]", "http:a");
    }

    #[test]
    fn bare_links_lose_punctuation() {
        check("(see HTTP://x.test/a), http://x.test/b_(c).", "HTTP:a http:b_(c)");
        check("xhttp://x.test/a <http://x.test/b> http://x.test/c&nbsp;d", "http:b http:c");
        check("http://x.test/?a=1&amp;b=2&copy=3", "http:?a=1&b=2&copy=3");
        check("http://x.test/2010/http://x.test/a", "http:2010/http:a");
    }

    #[test]
    fn a_bar_ends_a_link_only_where_it_is_markup() {
        check("{{cite|url=http://x.test/Inc.|b= http://x.test/b }}", "http:Inc. http:b");
        check("{{a|{{b}}|http://x.test/a{{!}}b{{=}}c}} http://x.test/d|e", "http:a|b=c http:d|e");
        check("{{a|<ref>[http://x.test/a|b c]</ref>http://x.test/d|e}}", "http:a|b http:d");
        check("[[File:A|link=http://x.test/a|A]]\n| http://x.test/b||c", "http:a http:b");
    }

    #[test]
    fn an_address_that_a_template_completes_is_unknown() {
        check("[http://x.test/a{{ID}} A] http://x.test/?q={{ID}} http://x.test/b{{dead link}}", "http:b");
    }

    #[test]
    fn only_real_tags_hide_links_and_a_value_may_lack_its_scheme() {
        check("x<y [http://x.test/a z] w>v <span title='http://x.test/b'>", "http:a");
        check("{{cite|url=//x.test/a|b= //x.test/b |c=// note|d=see //x.test/d}}", "https:a https:b");
        check("{{a|http://x.test/?b=c}} <gallery>A.png|link=http://x.test/d|e</gallery>", "http:?b=c http:d");
    }

    #[test]
    fn hidden_text_has_no_links() {
        check("<!-- http://x.test/a --><NOWIKI>http://x.test/b</nowiki ><pre>http://x.test/c</pre>", "");
        check("<ref name=\"http://x.test/a\"/>http://x.test/b<!-- -->c<nowiki/>d <!-- http://x.test/e", "http:bc");
        check("<nowiki><!--</nowiki> http://x.test/a <nowiki> http://x.test/b", "http:a http:b");
    }
}
