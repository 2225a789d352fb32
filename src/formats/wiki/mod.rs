//! MediaWiki dumps: their articles, and the external links in those.

mod dump;
mod links;

pub use dump::{Article, Dump, Site, is_dump};
pub use links::links;
