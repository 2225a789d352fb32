//! A report's table as a CSV file, in the form that `query` prints.

use anyhow::Result;
use polars::prelude::DataFrame;

use crate::query::{self, OutputFormat};

/// A whole result as CSV.
pub(super) fn to_csv(frame: &DataFrame) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    query::write(frame.try_into()?, OutputFormat::Csv, &mut bytes)?;
    Ok(bytes)
}
