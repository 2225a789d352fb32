//! Bytes to RDF statements. It keeps all that can be kept, invents nothing, says what was wrong,
//! and never uses the network.
//!
//! [`read`] takes a fetched body, and [`Stream`] a file of any size.
//!
//! ```
//! use ldhealth::rdf::{self, Format, NoContexts, Options, ParseResult};
//!
//! let body = b"<#me> <http://v.test/name> 'Ada' .\n<#me> undeclared:age 36 .";
//! let document = rdf::read(body, Some("text/plain"), "http://a.test/", &Options::default(), &NoContexts)?;
//! assert_eq!((document.format, document.result), (Some(Format::Turtle), ParseResult::Partial));
//! assert_eq!(document.statements.as_nquads(), "<http://a.test/#me> <http://v.test/name> \"Ada\" .\n");
//! # Ok::<(), rdf::NeedsContexts>(())
//! ```

mod canonical;
mod document;
mod format;
mod guard;
mod html;
mod jsonld;
mod lines;
mod options;
mod sink;
mod sniff;
mod statement;
mod stream;
mod strict;
mod summary;
mod surroundings;
#[cfg(test)]
mod tests;
mod turtle;
pub(crate) mod vocabulary;
mod xml;

pub use document::{Document, NeedsContexts, decode_text, read};
pub use format::Format;
pub use guard::catches_panics;
pub(crate) use html::tokenize as tokenize_html;
pub use html::{Webpage, count_words};
pub use jsonld::{Context, Contexts, Lookup, NoContexts};
pub use lines::read_lines;
pub use options::{Extract, Options, UnknownKind};
pub use sniff::{is_lines, sniff};
pub use statement::{Statement, Statements, Term};
pub use stream::Stream;
pub use summary::{ParseResult, Position, Problem, Summary};
