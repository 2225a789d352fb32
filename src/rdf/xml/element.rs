//! One start tag of RDF/XML: its place in the grammar, and its cleaned text.

use std::rc::Rc;

use oxiri::Iri;
use quick_xml::escape::escape;
use quick_xml::events::BytesStart;
use quick_xml::name::{PrefixDeclaration, QName};

use super::text::{BadText, Entities};
use crate::rdf::vocabulary::RDF;

/// The longest namespace, base or language, which the library copies for each element under it.
const MAX_INHERITED_BYTES: usize = 2_000;

/// Attributes that the first RDF/XML wrote with no prefix, and that readers must still accept.
const UNPREFIXED: [&[u8]; 5] = [b"about", b"ID", b"resource", b"parseType", b"type"];

/// What an element may hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ElementContent {
    Nodes,
    Properties,
    /// Text, or one node.
    Value,
    /// Nothing, because an attribute gives the object.
    Empty,
    /// Any XML, as a literal.
    Markup,
}

/// An element that is open.
pub(super) struct Element {
    pub name: Vec<u8>,
    pub content: ElementContent,
    /// The prefixes that it declares, and whether each is RDF's. The default is the empty prefix.
    prefixes: Vec<(Vec<u8>, bool)>,
    /// Attributes and bytes of its tag and of those around it.
    pub attributes: usize,
    pub bytes: usize,
    pub children: usize,
    /// The base IRI in force within it.
    pub base: Option<Rc<Iri<String>>>,
    /// Whether it has rdf:about, rdf:ID or rdf:nodeID, or is rdf:RDF or rdf:Description.
    pub is_surely_rdf: bool,
    /// Whether some of its content was lost, so that its value would be wrong.
    pub is_spoiled: bool,
}

impl Element {
    pub fn new(tag: &BytesStart<'_>, parent: Option<&Self>) -> Self {
        let attributes = tag.attributes().with_checks(false).take_while(Result::is_ok).count();
        Self {
            name: tag.name().0.to_vec(),
            content: match parent.map(|parent| parent.content) {
                Some(ElementContent::Properties) => ElementContent::Value,
                Some(ElementContent::Markup) => ElementContent::Markup,
                _ => ElementContent::Properties,
            },
            prefixes: Vec::new(),
            attributes: attributes + parent.map_or(0, |parent| parent.attributes),
            bytes: parent.map_or(0, |parent| parent.bytes),
            children: 0,
            base: parent.and_then(|parent| parent.base.clone()),
            is_surely_rdf: false,
            is_spoiled: false,
        }
    }

    pub fn declares_rdf(&self) -> bool {
        self.prefixes.iter().any(|&(_, is_rdf)| is_rdf)
    }

    /// Writes `tag` to `out` with its entities expanded, and learns what the element may hold.
    pub fn clean(
        &mut self,
        tag: &BytesStart<'_>,
        outer: &[Self],
        entities: &mut Entities,
        out: &mut Vec<u8>,
    ) -> Result<(), BadText> {
        let start = out.len();
        let in_markup = self.content == ElementContent::Markup;
        let mut attributes = Vec::new();
        for attribute in tag.attributes() {
            let attribute = attribute.map_err(|error| BadText::Malformed(error.to_string()))?;
            let mut value = entities.attribute(&attribute.value)?.into_owned();
            if attribute.key.0 == b"xml:base" && !in_markup {
                // The library takes every xml:base for absolute, but XML Base resolves it against the outer one.
                if let Some(outer) = &self.base {
                    value = outer.resolve_unchecked(&value).into_inner();
                }
                self.base = Iri::parse(value.clone()).ok().map(Rc::new);
            }
            if attribute.key.0.starts_with(b"xml") && value.len() > MAX_INHERITED_BYTES {
                return Err(BadText::Malformed(format!(
                    "a namespace, base or language is longer than {MAX_INHERITED_BYTES} bytes"
                )));
            }
            match attribute.key.as_namespace_binding() {
                Some(PrefixDeclaration::Default) => self.prefixes.push((Vec::new(), value == RDF)),
                Some(PrefixDeclaration::Named(prefix)) => self.prefixes.push((prefix.to_vec(), value == RDF)),
                None => {}
            }
            attributes.push((attribute.key, value));
        }
        out.push(b'<');
        out.extend(&self.name);
        if !in_markup && self.is_in_rdf(tag.name(), outer)? {
            let name = tag.local_name().into_inner();
            self.is_surely_rdf = matches!(name, b"RDF" | b"Description");
            if name == b"RDF" && outer.is_empty() {
                self.content = ElementContent::Nodes;
            }
        }
        let mut has_unprefixed = false;
        for (key, value) in attributes {
            out.push(b' ');
            if !in_markup && !key.0.starts_with(b"xml") {
                let is_unprefixed = UNPREFIXED.contains(&key.0);
                if is_unprefixed {
                    has_unprefixed = true;
                    out.extend(b"_rdf:");
                } else if key.prefix().is_none() {
                    return Err(no_namespace(key));
                }
                if is_unprefixed || self.is_in_rdf(key, outer)? {
                    self.learn(key.local_name().into_inner(), &value, is_unprefixed);
                }
            }
            out.extend(key.0);
            out.extend(b"=\"");
            out.extend(escape(value).as_bytes());
            out.push(b'"');
        }
        if has_unprefixed {
            out.extend(format!(" xmlns:_rdf=\"{RDF}\"").as_bytes());
        }
        out.push(b'>');
        self.bytes += out.len() - start;
        Ok(())
    }

    fn learn(&mut self, attribute: &[u8], value: &str, is_unprefixed: bool) {
        self.is_surely_rdf |= !is_unprefixed && matches!(attribute, b"about" | b"ID" | b"nodeID");
        if self.content == ElementContent::Value {
            self.content = match (attribute, value) {
                (b"resource" | b"nodeID", _) => ElementContent::Empty,
                (b"parseType", "Resource") => ElementContent::Properties,
                (b"parseType", "Collection") => ElementContent::Nodes,
                (b"parseType", _) => ElementContent::Markup,
                _ => ElementContent::Value,
            };
        }
    }

    /// Whether `name` is in RDF's namespace; an error if it is in none.
    fn is_in_rdf(&self, name: QName<'_>, outer: &[Self]) -> Result<bool, BadText> {
        let prefix = name.prefix().map_or(&b""[..], |prefix| prefix.into_inner());
        let mut declared = outer.iter().chain([self]).rev().flat_map(|element| &element.prefixes);
        declared.find(|(known, _)| known == prefix).map(|&(_, is_rdf)| is_rdf).ok_or_else(|| no_namespace(name))
    }
}

fn no_namespace(name: QName<'_>) -> BadText {
    BadText::Malformed(format!("the name {} is in no declared namespace", String::from_utf8_lossy(name.0)))
}
