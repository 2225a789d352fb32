//! Rewrites XML, a tag at a time, into the well-formed subset that the RDF/XML library reads
//! correctly, and leaves out the elements that are broken.

use std::fmt::Display;
use std::io::{self, Read};

use quick_xml::escape::partial_escape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::name::QName;

use super::element::{Element, ElementContent};
use super::source::XmlSource;
use super::text::{self, BadText, Entities};
use crate::rdf::options::{MAX_ATTRIBUTES, MAX_DEPTH};
use crate::rdf::sink::{Flow, Sink, Stop};
use crate::rdf::{Position, Problem};

pub(super) struct Cleaner<'a, 's> {
    pub sink: &'a mut Sink<'s>,
    /// Where the last token starts.
    pub position: Position,
    /// Cleaned XML that is due to the library.
    pub out: Vec<u8>,
    /// Whether the statements that `out` completes would be wrong.
    pub is_spoiled: bool,
    reader: quick_xml::Reader<XmlSource<'a>>,
    is_declared: bool,
    /// The document's own base IRI.
    base: Option<&'a str>,
    entities: Entities,
    open: Vec<Element>,
    /// How many of `open` the library has been shown. The others are being skipped.
    shown: usize,
    /// Character data since the last tag.
    text: String,
    root: Option<Vec<u8>>,
}

impl<'a, 's> Cleaner<'a, 's> {
    pub fn new(input: &'a mut dyn Read, base: Option<&'a str>, is_declared: bool, sink: &'a mut Sink<'s>) -> Self {
        let mut reader = quick_xml::Reader::from_reader(XmlSource::new(input));
        let config = reader.config_mut();
        config.expand_empty_elements = true;
        config.check_end_names = false;
        config.allow_unmatched_ends = true;
        let mut entities = Entities::default();
        entities.allowance = sink.options.max_bytes;
        Self {
            sink,
            position: Position::START,
            out: Vec::new(),
            is_spoiled: false,
            reader,
            is_declared,
            base,
            entities,
            open: Vec::new(),
            shown: 0,
            text: String::new(),
            root: None,
        }
    }

    /// Puts the next tag, with the text before it, in `out`.
    pub fn advance(&mut self, buffer: &mut Vec<u8>) -> Flow {
        self.is_spoiled = false;
        while self.out.is_empty() {
            buffer.clear();
            self.position = self.reader.get_ref().position;
            let max_bytes = self.sink.options.max_bytes;
            self.reader.get_mut().allowance = max_bytes.saturating_add(1);
            let event = self.reader.read_event_into(buffer);
            let left = self.reader.get_ref().allowance;
            if left == 0 || self.text.len() as u64 > max_bytes {
                return Err(self.sink.too_long(self.position, "a tag or a text"));
            }
            if self.sink.deliver.is_some() {
                // A file may be of any size, so its entities may expand in step with it.
                let earned = max_bytes.saturating_sub(left) * 20;
                self.entities.allowance = self.entities.allowance.saturating_add(earned).min(max_bytes);
            }
            match event {
                Ok(Event::Start(tag)) => self.start(&tag)?,
                Ok(Event::End(tag)) => self.end(tag.name())?,
                Ok(Event::Text(raw)) => {
                    let text = self.entities.expand(&raw);
                    self.append(text)?;
                }
                Ok(Event::CData(raw)) => self.append(text::literal(&raw))?,
                Ok(Event::DocType(raw)) => self.entities.declare(&raw).or_else(|bad| self.bad_text(bad))?,
                Ok(Event::Eof) if self.open.is_empty() && self.root.is_some() => {
                    self.stray_text()?;
                    return Err(Stop::Recorded);
                }
                Ok(Event::Eof) if self.root.is_none() && self.text.is_empty() => return Err(Stop::Recorded),
                Ok(Event::Eof) if self.root.is_none() => return self.fatal("the document is not XML"),
                Ok(Event::Eof) => return self.fatal("the document ends inside an element"),
                Ok(_) => {}
                Err(quick_xml::Error::Io(error)) => return Err(io::Error::new(error.kind(), error).into()),
                Err(error) => return self.fatal(error),
            }
        }
        Ok(())
    }

    /// Counts an error that only the library saw, skips the rest of the outermost node, and
    /// readies `out` for a new parser.
    pub fn abandon_node(&mut self, error: impl Display) -> Flow {
        self.error(error)?;
        let has_siblings =
            self.open.first().is_some_and(|root| root.content == ElementContent::Nodes && root.children > 0);
        let Some(root) = self.root.as_ref().filter(|_| has_siblings) else { return Err(Stop::Recorded) };
        self.out.clone_from(root);
        self.shown = 1;
        match self.entities.allowance.checked_sub(root.len() as u64 / 20) {
            Some(left) => self.entities.allowance = left,
            None => return Err(self.sink.limit(self.position, "there are too many errors to recover from")),
        }
        Ok(())
    }

    fn is_skipping(&self) -> bool {
        self.shown < self.open.len()
    }

    fn error(&mut self, message: impl Display) -> Flow {
        self.sink.error(|| Problem::new(self.position, message))
    }

    fn fatal(&mut self, message: impl Display) -> Flow {
        self.error(message).and(Err(Stop::Recorded))
    }

    /// Counts an error that costs the innermost shown element its value.
    fn spoil(&mut self, message: impl Display) -> Flow {
        if let Some(element) = self.open[..self.shown].last_mut() {
            element.is_spoiled |= matches!(element.content, ElementContent::Value | ElementContent::Markup);
        }
        self.error(message)
    }

    fn bad_text(&mut self, bad: BadText) -> Flow {
        match bad {
            BadText::Malformed(_) if self.is_skipping() => Ok(()),
            BadText::Malformed(message) => self.spoil(message),
            BadText::TooLarge => Err(self.sink.too_long(self.position, "the expansion of entities")),
        }
    }

    fn append(&mut self, text: Result<impl AsRef<str>, BadText>) -> Flow {
        match text {
            Ok(_) if self.is_skipping() => {}
            Ok(text) => self.text.push_str(text.as_ref()),
            Err(bad) => self.bad_text(bad)?,
        }
        Ok(())
    }

    /// Drops text that stands where RDF/XML has no place for it, and says whether there was any.
    fn stray_text(&mut self) -> Flow<bool> {
        let is_stray = !self.text.trim_ascii().is_empty();
        self.text.clear();
        if is_stray {
            self.spoil("text stands where only elements may")?;
        }
        Ok(is_stray)
    }

    fn write_text(&mut self) {
        self.out.extend(partial_escape(&self.text).as_bytes());
        self.text.clear();
    }

    fn start(&mut self, tag: &BytesStart<'_>) -> Flow {
        let mut element = Element::new(tag, self.open.last());
        if self.open.len() == MAX_DEPTH {
            return Err(self.sink.too_deep(self.position));
        }
        if element.attributes > MAX_ATTRIBUTES {
            return Err(self
                .sink
                .limit(self.position, format_args!("more than {MAX_ATTRIBUTES} attributes are in force")));
        }
        let is_shown = !self.is_skipping() && self.show(tag, &mut element)?;
        self.shown += usize::from(is_shown);
        self.open.push(element);
        Ok(())
    }

    /// Writes a start tag, unless the element has to be skipped.
    fn show(&mut self, tag: &BytesStart<'_>, element: &mut Element) -> Flow<bool> {
        let Some(parent) = self.open.last_mut() else { return self.show_root(tag, element) };
        parent.children += 1;
        let content = parent.content;
        let children = parent.children;
        let is_spoiled = parent.is_spoiled;
        let own_attributes = element.attributes - parent.attributes;
        if content == ElementContent::Markup {
            self.write_text();
        } else if (self.stray_text()? || is_spoiled) && content == ElementContent::Value {
            return Ok(false);
        } else if content == ElementContent::Empty || (content == ElementContent::Value && children > 1) {
            return self.spoil("a property has more than one value").map(|()| false);
        }
        let start = self.out.len();
        if let Err(bad) = element.clean(tag, &self.open, &mut self.entities, &mut self.out) {
            self.out.truncate(start);
            return self.bad_text(bad).map(|()| false);
        }
        // The library copies the subject for each attribute, the namespaces for each element of a
        // literal and the base for each member of a collection, before it hands out a statement.
        let is_gathered =
            content == ElementContent::Markup || (content == ElementContent::Nodes && self.open.len() > 1);
        let copies = own_attributes + if is_gathered { children } else { 0 };
        if (copies * element.bytes) as u64 > self.sink.options.max_statement_bytes() {
            return Err(self.sink.too_many_statements(self.position));
        }
        Ok(true)
    }

    fn show_root(&mut self, tag: &BytesStart<'_>, element: &mut Element) -> Flow<bool> {
        element.base = self.base.map(|base| oxiri::Iri::parse_unchecked(base.to_owned()).into());
        let cleaned = element.clean(tag, &[], &mut self.entities, &mut self.out);
        let is_meant = self.sink.options.strict
            || tag.local_name().as_ref() == b"RDF"
            || (self.is_declared && element.declares_rdf());
        if self.root.is_some() {
            return self.fatal("an element follows the root element").map(|()| false);
        }
        if !element.is_surely_rdf && !is_meant {
            return Err(Stop::Recorded);
        }
        self.stray_text()?;
        if let Err(bad) = cleaned {
            return self.bad_text(bad).and(Err(Stop::Recorded));
        }
        if (element.attributes * element.bytes) as u64 > self.sink.options.max_statement_bytes() {
            return Err(self.sink.too_many_statements(self.position));
        }
        self.root = Some(self.out.clone());
        Ok(true)
    }

    fn end(&mut self, name: QName<'_>) -> Flow {
        let matching = self.open.iter().rposition(|element| element.name == name.0);
        let innermost = self.open.len().checked_sub(1);
        if (matching.is_none() || matching != innermost) && !self.is_skipping() {
            let message = format!("the end tag </{}> does not match", String::from_utf8_lossy(name.0));
            let is_misspelt = |element: &Element| {
                QName(&element.name).local_name().as_ref().eq_ignore_ascii_case(name.local_name().as_ref())
            };
            if matching.is_none() && self.open.last().is_some_and(is_misspelt) {
                self.error(message)?;
                return self.close();
            }
            self.spoil(message)?;
        }
        while matching.is_some_and(|index| self.open.len() > index) {
            self.close()?;
        }
        Ok(())
    }

    fn close(&mut self) -> Flow {
        if self.is_skipping() {
            self.open.pop();
            return Ok(());
        }
        match self.open.last().map(|element| (element.content, element.children)) {
            Some((ElementContent::Markup, _) | (ElementContent::Value, 0)) => self.write_text(),
            _ => _ = self.stray_text()?,
        }
        if let Some(element) = self.open.pop() {
            self.shown -= 1;
            self.is_spoiled |= element.is_spoiled;
            if let Some(parent) = self.open.last_mut().filter(|parent| parent.content == ElementContent::Markup) {
                parent.is_spoiled |= element.is_spoiled;
            }
            self.out.extend([b"</", &element.name[..], b">"].into_iter().flatten());
        }
        Ok(())
    }
}
