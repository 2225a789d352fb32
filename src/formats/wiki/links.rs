//! Finds the external links in wikitext, by MediaWiki's rules but without expanding templates.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

/// Tags whose content is not wikitext, or is not shown on the page.
const OPAQUE_TAGS: [&str; 15] = [
    "nowiki",
    "pre",
    "includeonly",
    "math",
    "chem",
    "ce",
    "source",
    "syntaxhighlight",
    "score",
    "timeline",
    "hiero",
    "graph",
    "templatedata",
    "mapframe",
    "maplink",
];

/// Whatever starts a link or changes where one ends.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)https?://|\[//|\{\{|\}\}|</?[a-z]+(?:[\s/](?u:[^<>])*)?>|\[\[|\]\]")
        .expect("the pattern is valid")
});

/// Calls `each` with every http or https link, in order. `[//host]` counts as https.
pub fn links(wikitext: &str, mut each: impl FnMut(&str)) {
    let text = visible(wikitext);
    let mut scanner = Scanner { text: &text, nesting: 0, outer_nesting: 0, bracket_end: 0, label_end: 0 };
    let mut at = 0;
    while let Some(token) = TOKEN.find_at(&text, at) {
        at = token.end();
        match token.as_str() {
            "[[" if text[at..].starts_with("//") => at -= 1,
            "{{" | "[[" => scanner.nesting += 1,
            "}}" | "]]" => scanner.nesting = scanner.nesting.saturating_sub(1),
            "[//" => at = scanner.link(token.start() + 1, &mut each).max(at),
            tag if tag.starts_with('<') => scanner.tag(tag),
            _ => at = scanner.link(token.start(), &mut each).max(at),
        }
    }
}

/// `text` without comments, and with a space for each opaque element.
fn visible(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut is_unclosed = [false; OPAQUE_TAGS.len()];
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('<') {
        kept.push_str(before);
        if let Some(comment) = after.strip_prefix("!--") {
            rest = comment.split_once("-->").map_or("", |(_, after)| after);
            continue;
        }
        let opaque = OPAQUE_TAGS.iter().position(|name| is_tag(after, name));
        let end = opaque.filter(|&tag| !is_unclosed[tag]).and_then(|tag| {
            let end = after_element(after, OPAQUE_TAGS[tag]);
            // No later one is closed either, and searching again for each would be quadratic.
            is_unclosed[tag] = end.is_none();
            end
        });
        kept.push(if end.is_some() { ' ' } else { '<' });
        rest = end.unwrap_or(after);
    }
    kept + rest
}

/// Whether `text`, which follows `<` or `</`, starts a tag called `name`.
fn is_tag(text: &str, name: &str) -> bool {
    text.as_bytes().split_at_checked(name.len()).is_some_and(|(start, rest)| {
        matches!(rest, [b'>' | b'/' | b' ' | b'\t' | b'\n', ..]) && start.eq_ignore_ascii_case(name.as_bytes())
    })
}

fn after_element<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    let (tag, content) = text.split_once('>')?;
    if tag.ends_with('/') {
        return Some(content);
    }
    let mut closers = content.match_indices("</").map(|(at, _)| &content[at + 2..]);
    Some(closers.find(|closer| is_tag(closer, name))?.split_once('>')?.1)
}

struct Scanner<'a> {
    text: &'a str,
    /// How many templates, wiki links and galleries are open. In those, `|` ends a link.
    nesting: usize,
    /// The nesting around the open `<ref>`, whose content is parsed by itself.
    outer_nesting: usize,
    /// The first `]` or line end after the latest bracketed link.
    bracket_end: usize,
    /// Where the label of the latest bracketed link ends. An address in a label is only text.
    label_end: usize,
}

impl Scanner<'_> {
    fn tag(&mut self, tag: &str) {
        let closed = tag.strip_prefix("</");
        let name = closed.unwrap_or(&tag[1..]);
        match closed {
            None if tag.ends_with("/>") => {}
            None if is_tag(name, "ref") => self.outer_nesting = std::mem::take(&mut self.nesting),
            Some(_) if is_tag(name, "ref") => self.nesting = std::mem::take(&mut self.outer_nesting),
            None if is_tag(name, "gallery") => self.nesting += 1,
            Some(_) if is_tag(name, "gallery") => self.nesting = self.nesting.saturating_sub(1),
            _ => return,
        }
        self.label_end = 0;
    }

    /// Reads the link at `start`, if it is one, and returns where to go on.
    fn link(&mut self, start: usize, each: &mut dyn FnMut(&str)) -> usize {
        let before = &self.text[..start];
        if before.ends_with(|letter: char| letter.is_ascii_alphanumeric()) {
            return start;
        }
        let (address, after) = self.address(&self.text[start..]);
        let end = self.text.len() - after.len();
        let is_bracketed = before.ends_with('[') && self.open_bracket(end);
        let is_value =
            self.nesting > 0 && before.trim_end().ends_with(['=', '|']) && after.trim_start().starts_with(['|', '}']);
        let is_relative = address.starts_with("//");
        let is_unfinished = after.starts_with("{{")
            && (is_bracketed || address.ends_with(['/', '=', '?', '&', '_', '-', ':', '#', '%', '+']));
        if is_unfinished || !is_bracketed && (is_relative || start < self.label_end && !is_value) {
            return end;
        }
        let address = html_escape::decode_html_entities(&address);
        let address = address.split(['<', '>', '\u{a0}']).next().unwrap_or_default();
        if is_relative {
            each(&format!("https:{address}"));
        } else if is_bracketed || is_value {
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

    /// Splits the address that starts `text` from what follows it.
    fn address<'t>(&self, text: &'t str) -> (Cow<'t, str>, &'t str) {
        let (mut address, mut rest) = (Cow::Borrowed(""), text);
        loop {
            let ends = |&(at, letter): &(usize, char)| match letter {
                '[' | ']' | '<' | '>' | '"' | '\u{fffd}' => true,
                '|' if self.nesting > 0 => true,
                '}' if self.nesting == 0 => false,
                // Doubled, these are markup: a table cell, emphasis or a template.
                '|' | '\'' | '{' | '}' => rest[at + 1..].starts_with(letter),
                _ => letter.is_whitespace() || letter.is_ascii_control(),
            };
            let end = rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at);
            address += &rest[..end];
            rest = &rest[end..];
            match rest.get(..5) {
                Some("{{!}}") => address += "|",
                Some("{{=}}") => address += "=",
                _ => return (address, rest),
            }
            rest = &rest[5..];
        }
    }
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
    fn hidden_text_has_no_links() {
        check("<!-- http://x.test/a --><NOWIKI>http://x.test/b</nowiki ><pre>http://x.test/c</pre>", "");
        check("<ref name=\"http://x.test/a\"/>http://x.test/b<!-- -->c<nowiki/>d <!-- http://x.test/e", "http:bc");
        check("<nowiki><!--</nowiki> http://x.test/a <nowiki> http://x.test/b", "http:a http:b");
    }
}
