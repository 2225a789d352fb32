//! The files behind a path that the user gave: itself, or the Parquet parts in a folder.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::parquet::{self, ChosenColumn};
use crate::io::{input, output};

/// How many levels of folders below the given one are searched.
const MAX_DEPTH: usize = 8;
/// The folder name by which Hive and Spark mean null.
const NULL_PARTITION: &str = "__HIVE_DEFAULT_PARTITION__";

/// One file to read.
#[derive(Serialize, Deserialize)]
pub(crate) struct ListFile {
    pub(crate) path: PathBuf,
    /// For a part of a folder, the column that was chosen for all parts.
    pub(super) column: Option<ChosenColumn>,
    /// The fields that the folders above a part give to its rows, as `year=2020` does.
    pub(super) partition: Vec<(String, String)>,
}

impl ListFile {
    /// The files to read for `path`. `wanted` is the user's choice of a column.
    pub(crate) fn expand(path: &Path, wanted: Option<&str>) -> Result<Vec<Self>> {
        if input::is_stdin(path) || !path.is_dir() {
            return Ok(vec![Self { path: path.to_owned(), column: None, partition: Vec::new() }]);
        }
        let mut parts = Vec::new();
        find_parts(path, &[], MAX_DEPTH, &mut parts)?;
        ensure!(!parts.is_empty(), "{} is a folder with no .parquet parts; name the files in it", path.display());
        let column = parquet::choose_column(parts.iter().map(|part| part.path.as_path()), wanted)
            .with_context(|| path.display().to_string())?;
        parts.iter_mut().for_each(|part| part.column.clone_from(&column));
        Ok(parts)
    }
}

fn find_parts(folder: &Path, partition: &[(String, String)], depth: usize, parts: &mut Vec<ListFile>) -> Result<()> {
    for path in output::files(folder, "")? {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Spark keeps its markers and its unfinished parts under such names.
        if name.starts_with('_') {
            continue;
        } else if path.is_dir() {
            ensure!(depth > 0, "{} lies more than {MAX_DEPTH} folders deep, which is the limit", path.display());
            let decoded = |text| percent_decode_str(text).decode_utf8_lossy().replace(NULL_PARTITION, "");
            let mut partition = partition.to_vec();
            partition.extend(name.split_once('=').map(|(field, value)| (decoded(field), decoded(value))));
            find_parts(&path, &partition, depth - 1, parts)?;
        } else if name.to_lowercase().ends_with(".parquet") {
            parts.push(ListFile { path, column: None, partition: partition.to_vec() });
        }
    }
    Ok(())
}
