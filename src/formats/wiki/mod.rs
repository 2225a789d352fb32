//! MediaWiki dumps: their pages, the markup of those, and the external links in it.

mod dump;
mod links;
pub mod markup;
pub mod site;
mod visible;

pub use dump::{Article, Dump, is_dump};
pub use links::{external_links, links};
pub use site::Site;
pub use visible::visible;
