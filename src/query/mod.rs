//! Runs SQL on Parquet files with DataFusion, and prints results.
//!
//! A query gives the answer that PostgreSQL and DuckDB agree on, or an error. Where DataFusion would give another,
//! the query is rewritten or refused: in `syntax` on its syntax tree, in `typed` where the types of an expression
//! decide, and in `plan` for whole steps. `operators` keeps sorts, joins and windows within the memory limit.

mod cells;
mod engine;
mod errors;
mod files;
mod functions;
mod operators;
mod plan;
mod planner;
mod print;
mod rows;
mod scan;
mod sliding;
pub(crate) mod syntax;
mod table;
mod typed;

pub use engine::Options;
pub(crate) use engine::{Catalog, run};
pub(crate) use errors::suggestion;
pub use print::{OutputFormat, print, write};
pub use rows::Rows;
pub(crate) use table::{QueryTable, TableFiles};
