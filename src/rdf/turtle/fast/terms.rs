//! Reads one IRI, blank node label or literal, and appends its canonical text to the reader's open terms.

use oxrdf::NamedNodeRef;
use oxrdf::vocab::{rdf, xsd};

use super::reader::FastReader;
use crate::rdf::canonical::{self, canonical_string_len, is_language, is_plain_iri, plain_iri_len};

impl FastReader<'_> {
    /// Reads an IRI in brackets, or a prefixed name.
    #[inline]
    pub fn iri(&mut self) -> Option<()> {
        let rest = self.rest();
        if *rest.first()? != b'<' {
            return self.prefixed_name();
        }
        if let Some(length) = plain_iri_len(&rest[1..]).filter(|length| rest.get(length + 1) == Some(&b'>')) {
            let iri = self.take(length + 2);
            self.terms.push_str(iri);
            return Some(());
        }
        let length = memchr::memchr3(b'>', b' ', b'\n', rest)?;
        let reference = self.take(length + 1)[1..].strip_suffix('>')?;
        let resolved = self.namespaces.base.as_ref()?.resolve(reference).ok()?;
        canonical::write_iri(&resolved, self.terms).ok()
    }

    fn prefixed_name(&mut self) -> Option<()> {
        let prefix = self.take(ascii_name_len(self.rest()));
        let namespace = self.namespaces.prefixes.get(prefix)?;
        self.at += self.rest().starts_with(b":").then_some(1)?;
        self.terms.push('<');
        let start = self.terms.len();
        self.terms.push_str(&namespace.iri);
        if self.rest().starts_with(b"-") {
            return None;
        }
        let name = self.take(ascii_name_len(self.rest()));
        self.terms.push_str(name);
        if !namespace.takes_any_name || !self.is_token_end(0) {
            self.rest_of_name(name.is_empty())?;
            is_plain_iri(&self.terms[start..]).then_some(())?;
        }
        self.terms.push('>');
        Some(())
    }

    /// Reads the part of a local name that starts at its first unusual character.
    #[cold]
    fn rest_of_name(&mut self, is_empty: bool) -> Option<()> {
        if is_empty && self.rest().starts_with(b".") && !self.is_token_end(0) {
            return None;
        }
        while !self.is_token_end(0) {
            let length = match self.rest() {
                [b'%', high, low, ..] if high.is_ascii_hexdigit() && low.is_ascii_hexdigit() => 3,
                [b'\\', escaped, ..] if b"_~.-!$&'()*+,;=/?#@".contains(escaped) => {
                    self.at += 1;
                    1
                }
                [b'.', next, ..] if is_ascii_name_byte(*next) => 2,
                _ => self.text[self.at..].chars().next().filter(|&next| is_name_char(next))?.len_utf8(),
            };
            let piece = self.take(length);
            self.terms.push_str(piece);
        }
        Some(())
    }

    pub fn labelled_node(&mut self) -> Option<()> {
        let label = self.rest().strip_prefix(b"_:").filter(|label| !label.starts_with(b"-"))?;
        let length = Some(ascii_name_len(label)).filter(|&length| length > 0)?;
        let node = self.take(length + 2);
        self.terms.push_str(node);
        self.is_token_end(0).then_some(())
    }

    pub fn number(&mut self) -> Option<()> {
        let rest = self.rest();
        let digits = |from: usize| {
            let count = rest[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
            (count > 0).then_some(from + count)
        };
        let whole = digits(usize::from(!rest[0].is_ascii_digit()))?;
        if self.is_token_end(whole) {
            return self.bare_literal(whole, xsd::INTEGER);
        }
        let length = digits((rest.get(whole) == Some(&b'.')).then_some(whole + 1)?)?;
        self.bare_literal(length, xsd::DECIMAL)
    }

    /// Reads a number or truth value, which has no quotes.
    pub fn bare_literal(&mut self, length: usize, datatype: NamedNodeRef<'_>) -> Option<()> {
        let value = self.take(length);
        self.terms.extend(["\"", value, "\"^^"]);
        self.push_iri(datatype);
        self.is_token_end(0).then_some(())
    }

    pub fn literal(&mut self) -> Option<()> {
        match canonical_string_len(self.rest()).filter(|_| !self.rest().starts_with(b"\"\"\"")) {
            Some(length) => {
                let string = self.take(length);
                self.terms.push_str(string);
            }
            None => canonical::write_string(&self.unescaped_string()?, self.terms),
        }
        let start = self.terms.len();
        if let [b'@', tag @ ..] = self.rest() {
            let tag = self.take(1 + ascii_name_len(tag));
            is_language(&tag[1..]).then_some(())?;
            self.terms.push_str(tag);
            self.terms[start..].make_ascii_lowercase();
        } else if self.rest().starts_with(b"^^") {
            self.at += 2;
            self.terms.push_str("^^");
            self.iri()?;
            match &self.terms[start + "^^<".len()..self.terms.len() - 1] {
                datatype if datatype == xsd::STRING.as_str() => self.terms.truncate(start),
                datatype if datatype == rdf::LANG_STRING.as_str() => return None,
                _ => {}
            }
        }
        self.is_token_end(0).then_some(())
    }

    /// The value of a string in any of the four kinds of quotes.
    #[cold]
    fn unescaped_string(&mut self) -> Option<String> {
        let quote = self.rest()[0];
        let is_long = self.rest().starts_with(&[quote; 3]);
        let delimiter = self.take(if is_long { 3 } else { 1 });
        let mut value = String::new();
        loop {
            let rest = self.rest();
            let is_special = |&byte: &u8| byte == quote || byte == b'\\' || !is_long && matches!(byte, b'\n' | b'\r');
            value.push_str(self.take(rest.iter().position(is_special)?));
            if self.rest().starts_with(delimiter.as_bytes()) {
                self.at += delimiter.len();
                return Some(value);
            }
            let (character, length) = match *self.rest() {
                [b'\\', b'u', ..] => (self.code_point(4)?, 6),
                [b'\\', b'U', ..] => (self.code_point(8)?, 10),
                [b'\\', letter, ..] => (b"\t\x08\n\r\x0C\"'\\"[memchr::memchr(letter, b"tbnrf\"'\\")?].into(), 2),
                [byte, ..] if byte == quote => (quote.into(), 1),
                _ => return None,
            };
            value.push(character);
            self.at += length;
        }
    }

    fn code_point(&self, digits: usize) -> Option<char> {
        let mut hex = self.rest().get(2..2 + digits)?.iter().map(|&digit| char::from(digit).to_digit(16));
        char::from_u32(hex.try_fold(0, |code, digit| Some(code << 4 | digit?))?)
    }

    #[inline]
    pub fn push_iri(&mut self, iri: NamedNodeRef<'_>) {
        self.terms.push('<');
        self.terms.push_str(iri.as_str());
        self.terms.push('>');
    }
}

#[inline]
fn is_ascii_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}

#[inline]
fn ascii_name_len(text: &[u8]) -> usize {
    text.iter().take_while(|&&byte| is_ascii_name_byte(byte)).count()
}

/// Whether a local name may hold the character: a colon, or the common part of Turtle's `PN_CHARS`.
fn is_name_char(character: char) -> bool {
    matches!(character, 'a'..='z' | 'A'..='Z' | '0'..='9' | '_' | '-' | ':' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='\u{2FF}')
        || matches!(character, '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{3001}'..='\u{D7FF}')
}
