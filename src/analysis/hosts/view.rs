//! The view `hosts` as scratch Parquet files, for users' SQL.

use std::path::PathBuf;

use anyhow::Result;

use super::pass::HostPass;
use super::row::HostRow;
use crate::analysis::scan::Parts;
use crate::io::output::Scratch;
use crate::study::table::Writer;

/// The view's files, which are removed with it.
pub struct HostView {
    pub paths: Vec<PathBuf>,
    _scratch: Scratch,
}

impl HostView {
    /// Each thread writes one file.
    pub fn write(pass: HostPass, domains: &Parts) -> Result<Self> {
        let scratch = Scratch::inside(&std::env::temp_dir())?;
        let push = |file: &mut Option<(PathBuf, Writer<HostRow<'static>>)>, _, host: &HostRow| {
            let (_, writer) = match file {
                Some(file) => file,
                None => {
                    let path = scratch.path().join(format!("{}.parquet", uuid::Uuid::new_v4()));
                    file.insert((path.clone(), Writer::create(&path)?))
                }
            };
            writer.push(host)
        };
        let (files, ..) = pass.finish(domains, || None, push)?;
        let paths = files.into_iter().flatten().map(|(path, writer)| writer.finish().map(|()| path));
        Ok(Self { paths: paths.collect::<Result<_>>()?, _scratch: scratch })
    }
}
