//! RDF/XML. The library does the grammar, on XML that has been cleaned for it.

mod cleaner;
mod element;
mod source;
mod text;

use std::cell::RefCell;
use std::io::{self, Read};

use oxrdf::GraphNameRef;
use oxrdfxml::RdfXmlParser;

use self::cleaner::Cleaner;
use super::Format;
use super::sink::{Flow, Sink, Stop};
use super::surroundings::Surroundings;

/// Reads UTF-8 XML if its root shows that it is RDF. If it is declared to be RDF/XML, naming
/// RDF's namespace there is enough.
pub(super) fn read(input: &mut dyn Read, surroundings: Surroundings<'_>, sink: &mut Sink<'_>) -> Flow {
    let base = surroundings.base;
    let is_declared = surroundings.declared == Some(Format::RdfXml);
    sink.findings.format = Some(Format::RdfXml);
    let mut parser = base.and_then(|base| RdfXmlParser::new().with_base_iri(base).ok()).unwrap_or_default();
    if !sink.options.strict {
        parser = parser.lenient();
    }
    let cleaner = RefCell::new(Cleaner::new(input, base, is_declared, sink));
    loop {
        let mut feed = TagFeed { cleaner: &cleaner, token: Vec::new(), given: 0, stop: None };
        for next in parser.clone().for_reader(&mut feed) {
            let cleaner = &mut *cleaner.borrow_mut();
            match next {
                Ok(_) if cleaner.is_spoiled => {}
                Ok(triple) => {
                    let quad = triple.as_ref().in_graph(GraphNameRef::DefaultGraph);
                    cleaner.sink.quad(quad, || Some(cleaner.position))?;
                }
                // The library's stack no longer matches the open elements.
                Err(error) => {
                    cleaner.abandon_node(error)?;
                    break;
                }
            }
        }
        if let Some(stop) = feed.stop {
            return Err(stop);
        }
    }
}

/// Gives the library one tag a read, so that whatever it returns belongs to the cleaner's last tag.
struct TagFeed<'c, 'a, 's> {
    cleaner: &'c RefCell<Cleaner<'a, 's>>,
    token: Vec<u8>,
    given: usize,
    stop: Option<Stop>,
}

impl Read for TagFeed<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut cleaner = self.cleaner.borrow_mut();
        if self.given == cleaner.out.len() && self.stop.is_none() {
            cleaner.out.clear();
            self.given = 0;
            self.stop = cleaner.advance(&mut self.token).err();
        }
        if self.stop.is_some() {
            return Ok(0);
        }
        let len = (&cleaner.out[self.given..]).read(buffer)?;
        self.given += len;
        Ok(len)
    }
}
