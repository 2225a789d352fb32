//! Runs SQL on Parquet files with DataFusion, and prints results.
//!
//! A query gives the answer that PostgreSQL and DuckDB agree on, or an error. Where DataFusion would give another,
//! the query is rewritten or refused: in `syntax` on its syntax tree, and in `typed` where the types decide.

mod cells;
mod engine;
mod errors;
mod files;
mod functions;
mod print;
mod rows;
mod scan;
pub(crate) mod syntax;
mod table;
mod typed;

pub use engine::{Catalog, Options, run};
pub(crate) use errors::suggestion;
pub use print::{Format, print, write};
pub use rows::Rows;
pub use table::{Source, Table};

/// A table's or column's name as SQL must spell it, whatever characters it holds.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
