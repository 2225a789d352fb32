//! Readers of files that name IRIs: lists, tables, RDF, bibliographies, pages and dumps.
//!
//! [`ListFile::expand`] finds the files behind a path, and [`portions`] divides them among processes.
//! [`Portion::read`] tells a file's format, and hands its IRIs to the caller's [`LinkSink`].

mod bibtex;
mod chunks;
mod column;
mod detect;
mod externallinks;
mod file;
mod hdt;
mod html;
mod json;
mod json_records;
mod markdown;
mod parquet;
mod plain;
mod read;
mod sink;
mod sitemap;
mod statements;
mod table;
mod table_layout;
mod text;

pub(crate) use detect::KNOWN_FORMATS;
pub(crate) use file::ListFile;
pub(crate) use read::{Portion, ReadOptions, portions};
pub(crate) use sink::{AddLinks, LinkSink, Links, Remark};
pub use text::{seed_iri, split_iris};
