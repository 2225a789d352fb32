//! Puts a report's files into a folder that may hold other things.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use itertools::Itertools;
use rayon::prelude::*;

use crate::io::output;

/// Lists the files that the last report wrote, and so the only ones that the next may replace or remove.
const LIST: &str = ".ldhealth-report";

/// The name of a report's page. It is written last, so that `make` takes a report that was cut short for out of date.
pub const PAGE: &str = "index.html";

/// A path within the folder, and its content.
pub type File = (String, Vec<u8>);

/// Writes the files and the page, and removes those of an earlier report that this one lacks.
/// Each of `copies` is a path within the folder, and the file to copy there.
pub fn write(folder: &Path, files: &[File], copies: &[(String, PathBuf)], page: &str) -> Result<()> {
    let listed = fs::read_to_string(folder.join(LIST)).unwrap_or_default();
    let old: BTreeSet<&str> = listed.lines().filter(|name| is_report_file(name)).collect();
    let names = files.iter().map(|file| file.0.as_str()).chain(copies.iter().map(|copy| copy.0.as_str()));
    let new: BTreeSet<&str> = names.chain([PAGE]).collect();
    if let Some(path) = new.difference(&old).map(|name| folder.join(name)).find(|path| path.symlink_metadata().is_ok())
    {
        bail!("{} was not written by a report and would be replaced; move it, or name another folder", path.display());
    }
    let list = |names: Vec<&&str>| output::write(&folder.join(LIST), (names.iter().join("\n") + "\n").as_bytes());
    list(old.union(&new).collect())?;
    files.par_iter().try_for_each(|(name, bytes)| output::write(&folder.join(name), bytes))?;
    for (name, source) in copies {
        output::write_with(&folder.join(name), |file| Ok(std::io::copy(&mut fs::File::open(source)?, file)?))?;
    }
    if !old.is_subset(&new) {
        old.difference(&new)
            .map(|name| folder.join(name))
            .filter(|path| path.is_file())
            .try_for_each(|path| output::remove(&path))?;
        list(new.iter().collect())?;
    }
    output::write(&folder.join(PAGE), page.as_bytes())
}

fn is_report_file(name: &str) -> bool {
    let file = ["tables/", "figures/", "history/"].iter().find_map(|folder| name.strip_prefix(folder));
    file.is_some_and(|file| !file.contains('/')) || [PAGE, "numbers.tex"].contains(&name)
}
