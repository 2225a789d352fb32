//! The first pass: tells the kind of each input by its content, and reads all of them side by side.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::counts::InputCounts;
use super::event::InputPosition;
use super::sinks::Sinks;
use super::{logs, warc};
use crate::formats::wacz;
use crate::formats::warc::WarcFormat;
use crate::io::input::{self, Input, Meter};
use crate::io::progress::Monitor;
use crate::io::units::counted;

/// The kind of a file is told within this many bytes.
const START_BYTES: usize = 16 << 10;

/// Reads `inputs` and `redirects` into `sinks`. Temporary data goes into `folder`.
pub fn read_all(
    inputs: &[PathBuf],
    redirects: &[PathBuf],
    sinks: &Sinks,
    folder: &Path,
    monitor: &Monitor,
) -> Result<InputCounts> {
    let size = input::size(inputs.iter().chain(redirects).map(PathBuf::as_path));
    let reader = FileReader { sinks, folder, monitor, meter: monitor.bytes("reading", size).into_meter() };
    let targets = redirects.par_iter().enumerate().map(|(file, path)| reader.read_redirects(file as u32, path));
    let exchanges = inputs.par_iter().enumerate().map(|(file, path)| reader.read(file as u32, path));
    let counts = targets.chain(exchanges).try_reduce(InputCounts::default, |total, counts| Ok(total.merge(counts)))?;
    ensure!(
        !counts.hops().is_empty(),
        "found no exchange with an absolute http(s) URL in {}{}; \
         import reads the logs of crawlers and proxies, and WARC, ARC and WACZ files with responses",
        inputs.iter().take(3).map(|path| input::name(path)).join(", "),
        if inputs.len() > 3 { " or the other files" } else { "" },
    );
    Ok(counts)
}

struct FileReader<'a> {
    sinks: &'a Sinks,
    folder: &'a Path,
    monitor: &'a Monitor,
    meter: Meter,
}

impl FileReader<'_> {
    fn read(&self, file: u32, path: &Path) -> Result<InputCounts> {
        let mut last = InputPosition { file, number: 0 };
        if wacz::is_wacz(path) {
            let mut total = InputCounts::default();
            wacz::read(path, wacz::WaczContent::Records, self.folder, &self.meter, |mut input| {
                let start = input.peek(START_BYTES)?;
                if !start.is_empty() {
                    let container = WarcFormat::of(&start).with_context(|| format!("{} is not WARC", input.name()))?;
                    total = total.merge(self.read_records(&mut last, input, container)?);
                }
                Ok(())
            })?;
            return Ok(total);
        }
        let mut input = input::open_metered(path, self.meter.clone())?;
        match WarcFormat::of(&input.peek(START_BYTES)?) {
            Some(container) => self.read_records(&mut last, input, container),
            None => logs::read(self.sinks, file, input.text()).inspect(|counts| self.warn_of_lines(path, counts)),
        }
    }

    fn read_redirects(&self, file: u32, path: &Path) -> Result<InputCounts> {
        let input = input::open_metered(path, self.meter.clone())?.text();
        logs::read_redirects(self.sinks, file, input).inspect(|counts| self.warn_of_lines(path, counts))
    }

    fn warn_of_lines(&self, path: &Path, counts: &InputCounts) {
        counts.skipped.warn(&input::name(path), "line", self.monitor);
    }

    fn read_records(&self, last: &mut InputPosition, input: Input, container: WarcFormat) -> Result<InputCounts> {
        let name = input.name().to_owned();
        let counts = warc::read(self.sinks, last, input, container)?;
        counts.skipped.warn(&name, "record", self.monitor);
        for (count, kind, why) in [
            (counts.resources, "resource record", "such a record holds no HTTP response"),
            (counts.continuations, "continuation record", "the body of a segmented response stays unknown"),
        ] {
            if count > 0 {
                self.monitor.warn(format_args!("{name}: left out {}; {why}", counted(count, kind)));
            }
        }
        Ok(counts)
    }
}
