//! Mends the slips that hands and page templates put into JSON-LD, where the meaning is not in doubt.
//!
//! Nothing is ever added but quotes, commas and the brackets of an outer list. So a block that lacks a
//! closing brace stays broken, and no property moves to another subject.

use std::fmt::Write;

/// What old pages put round a script, to hide it from XML parsers and from browsers that had no scripts.
const OPENING_WRAPPERS: [&str; 2] = ["<![CDATA[", "<!--"];
const CLOSING_WRAPPERS: [&str; 2] = ["]]>", "-->"];
/// Quotation marks that a template has escaped for HTML.
const ESCAPED_QUOTES: [&str; 4] = ["&quot;", "&#34;", "&#034;", "&#x22;"];

/// `text` as JSON, if it has no faults but these: wrappers, comments, stray commas, braces and semicolons,
/// JavaScript's quotes and escapes, quotes that are escaped for HTML, raw control characters, and bytes
/// that are not UTF-8. Several values become a list. With other faults, the result is no JSON either.
pub(super) fn repair(text: &[u8]) -> String {
    let text = String::from_utf8_lossy(text);
    let mut mender = Mender { rest: &text, json: String::new(), open: Vec::new(), has_comma: false, values: 0 };
    while !mender.rest.is_empty() {
        mender.step();
    }
    if mender.values > 1 { format!("[{}]", mender.json) } else { mender.json }
}

struct Mender<'a> {
    rest: &'a str,
    json: String,
    /// The closing bracket of each object and array that is open.
    open: Vec<char>,
    /// Whether a separator has been read that is not written yet.
    has_comma: bool,
    /// The number of outermost values so far.
    values: usize,
}

impl<'a> Mender<'a> {
    /// Reads one token, or one piece of text between tokens.
    fn step(&mut self) {
        if self.skip_wrapper_or_comment() {
            return;
        }
        if let Some(quote) = ESCAPED_QUOTES.into_iter().find(|quote| self.rest.starts_with(quote)) {
            let content = self.quoted(quote);
            return self.push_string(&html_escape::decode_html_entities(content));
        }
        let first = self.rest.chars().next().unwrap_or_default();
        let length = match first {
            '"' | '\'' => {
                let content = self.quoted(if first == '"' { "\"" } else { "'" });
                return self.push_string(content);
            }
            _ if is_word_char(first) => self.rest.find(|next| !is_word_char(next)).unwrap_or(self.rest.len()),
            _ => first.len_utf8(),
        };
        let token = &self.rest[..length];
        self.rest = &self.rest[length..];
        match first {
            '\u{FEFF}' | '\u{200B}' => {}
            _ if first.is_whitespace() => {}
            ',' | ';' => self.has_comma = true,
            // A template has doubled the outermost brace.
            '{' if self.json == "{" => {}
            '{' | '[' => {
                self.start_value();
                self.open.push(if first == '{' { '}' } else { ']' });
                self.json.push(first);
            }
            '}' | ']' => {
                self.json.extend(self.open.pop_if(|closer| *closer == first).inspect(|_| self.has_comma = false))
            }
            ':' => self.json.push(':'),
            _ if is_word_char(first) && self.rest.trim_start().starts_with(':') => self.push_string(token),
            _ => {
                self.start_value();
                self.json.extend([token, " "]);
            }
        }
    }

    fn skip_wrapper_or_comment(&mut self) -> bool {
        let text = self.rest;
        let after = |end: &str| text.split_once(end).map_or("", |(_, rest)| rest);
        let is_outside = self.open.is_empty();
        let opens_wrapper = |text: &str| OPENING_WRAPPERS.iter().any(|wrapper| text.starts_with(wrapper));
        self.rest = if let Some(comment) = text.strip_prefix("//") {
            if is_outside && opens_wrapper(comment.trim_start()) {
                comment
            } else {
                comment.trim_start_matches(|next| !matches!(next, '\n' | '\r'))
            }
        } else if text.starts_with("/*") {
            after("*/")
        } else if let Some(inner) = OPENING_WRAPPERS.iter().find_map(|wrapper| text.strip_prefix(wrapper)) {
            let wraps_json = self.values == 0 && inner.trim_start().starts_with(['{', '[', '/']);
            if text.starts_with("<!--") && !wraps_json { after("-->") } else { inner }
        } else if let Some(rest) = CLOSING_WRAPPERS.iter().find_map(|it| text.strip_prefix(it)).filter(|_| is_outside) {
            rest
        } else {
            return false;
        };
        true
    }

    /// Takes a string that starts and ends with `quote`, and returns what is between.
    fn quoted(&mut self, quote: &str) -> &'a str {
        let text = &self.rest[quote.len()..];
        let mut is_escaped = false;
        for (at, character) in text.char_indices() {
            if !is_escaped && text[at..].starts_with(quote) {
                self.rest = &text[at + quote.len()..];
                return &text[..at];
            }
            is_escaped = character == '\\' && !is_escaped;
        }
        self.rest = "";
        text
    }

    /// Writes the comma that is due before a key or value.
    fn start_value(&mut self) {
        let is_outermost = self.open.is_empty();
        let follows_value = !self.json.is_empty() && !self.json.ends_with(['{', '[']);
        if follows_value && (self.has_comma || is_outermost) {
            self.json.push(',');
        }
        self.has_comma = false;
        self.values += usize::from(is_outermost);
    }

    /// Writes the content of a JavaScript string as a JSON string.
    fn push_string(&mut self, content: &str) {
        self.start_value();
        self.json.push('"');
        let mut characters = content.chars();
        while let Some(character) = characters.next() {
            let escaped = (character == '\\').then(|| characters.next()).flatten();
            match (character, escaped) {
                (_, Some(letter @ ('"' | '\\' | 'b' | 'f' | 'n' | 'r' | 't' | 'u'))) => {
                    self.json.extend(['\\', letter])
                }
                (_, Some('x')) => self.json.push_str("\\u00"),
                (_, Some('v')) => self.json.push_str("\\u000b"),
                // A backslash continues the line.
                (_, Some('\r' | '\n')) => characters = characters.as_str().trim_start_matches('\n').chars(),
                ('"', _) => self.json.push_str("\\\""),
                _ => match escaped.unwrap_or(character) {
                    control @ ..' ' => _ = write!(self.json, "\\u{:04x}", u32::from(control)),
                    plain => self.json.push(plain),
                },
            }
        }
        self.json.push('"');
    }
}

/// Whether the character can be part of a number, a keyword or a key with no quotes.
fn is_word_char(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '@' | '_' | '$' | '.' | '+' | '-')
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn mended(text: &str) -> Option<Value> {
        serde_json::from_str(&repair(text.as_bytes())).ok()
    }

    #[test]
    fn slips_are_mended() {
        for text in [
            r#"{"a": ["it's // ok", 1,],}"#,
            r#"{,"a": [,"it\'s // ok",, 1];};"#,
            r#"{a: ['it\x27s \/\/ ok', 1]}}]"#,
            "// note\n{\"a\": /* \"b\": 2, */ [\"it's // ok\", <!-- one --> 1]} // end",
            "<!-- by a plug-in -->\u{a0}{{\"a\": [\"it's \\\n// ok\"}, 1]}}",
            r#"//<![CDATA[{"a": ["it's // ok", 1]}//]]>"#,
            r#"<!-- {"a": ["it's // ok", 1]} -->"#,
            "{&quot;a&quot;: [&#34;it&#039;s // ok&#34;, 1]}",
        ] {
            assert_eq!(mended(text), Some(json!({"a": ["it's // ok", 1]})), "{text}");
        }
        assert_eq!(
            mended(r#"{"a": 1} {"b": '"'}, {"c": "&quot;"}"#),
            Some(json!([{"a": 1}, {"b": "\""}, {"c": "&quot;"}]))
        );
    }

    #[test]
    fn nothing_is_guessed() {
        for text in [
            r#"{"@id": "a", "p": {"@id": "b", "q": 1}"#,
            r#"{"@id": "a", "p": {"q": 1}}, "r": 2}"#,
            r#"{"@id": , "p": 1}"#,
            r#"{"@id": , "p"}"#,
            r#"{"@id": page.url}"#,
            r#"{"p": "say "hi" now"}"#,
            r#"{"p": 1 2}"#,
            r#"{"@id": "http://a.te"#,
            r#"/* {"a": 1} */"#,
        ] {
            assert_eq!(mended(text), None, "{text}");
        }
    }
}
