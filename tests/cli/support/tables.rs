//! Reads a study's tables as lines of text.

use ldhealth::study::Study;
use ldhealth::study::table::Row;

use super::Scratch;

/// A line for each row of a table, in the order of its files.
pub fn rows_in_order<R: Row>(study: &Study, line: impl Fn(R::At<'_>) -> String) -> Vec<String> {
    let mut lines = Vec::new();
    let listed = study.for_each::<R>(|row| {
        lines.push(line(row));
        Ok(())
    });
    listed.unwrap();
    lines
}

/// A line for each row of a table, sorted.
pub fn rows<R: Row>(scratch: &Scratch, study: &str, line: impl Fn(R::At<'_>) -> String) -> Vec<String> {
    let study = Study::open(&scratch.path(study)).unwrap();
    let mut lines = rows_in_order::<R>(&study, line);
    lines.sort();
    lines
}

pub fn or_dash(value: Option<impl ToString>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}
