//! A dataset laid out as the Billion Triples Challenge's of 2014.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::access;
use super::gzip::GzipFile;
use super::quads::Quads;
pub use super::stats::DatasetSize;
use super::stats::{self, RoundFiles};
use super::terms::{DocumentTerms, TermCounter};
use crate::io::input::Share;
use crate::io::output::{self, Staged};
use crate::io::progress::Monitor;
use crate::study::Study;
use crate::web::replay::documents;

/// Writes the dataset into the new folder `target`, and returns its size.
///
/// A round's data is split between documents into bites of at most `bite_size` bytes before compression.
pub fn run(study: &Study, target: &Path, bite_size: u64, memory: u64, monitor: &Monitor) -> Result<DatasetSize> {
    output::ensure_free(target)?;
    let _reading = study.read_lock()?;
    let staged = Staged::new(target)?;
    let mut dataset =
        DatasetWriter { folder: staged.path(), bite_size, rounds: Vec::new(), total: DatasetSize::default() };
    let mut terms = TermCounter::new(staged.path(), memory / 4);
    let read = |listed: &_, statements: &_| {
        let quads = Quads::new(listed, statements, &|_| Ok(None))?;
        Ok((DocumentTerms::of(&quads.text), quads))
    };
    let add = |(used, document): (DocumentTerms, Quads)| {
        dataset.add(&document)?;
        terms.add(dataset.total.plds, used)
    };
    documents::for_each(study, staged.path(), memory / 4 * 3, Share::ALL, read, add, monitor)?;
    let partitions = terms.finish(staged.path())?;
    let count = access::write(study, staged.path(), dataset.rounds.len().max(1), memory)?;
    dataset.round(count - 1)?;
    let rounds = dataset.rounds.into_iter().map(RoundWriter::finish).collect::<Result<Vec<_>>>()?;
    dataset.total.gzipped_bytes = rounds.iter().map(|round| round.size.gzipped_bytes).sum();
    output::write(&staged.path().join("stats.csv"), stats::csv(&rounds, &dataset.total).as_bytes())?;
    let void = stats::void(&rounds, &dataset.total, &study.manifest) + &partitions;
    output::write(&staged.path().join("void.ttl"), void.as_bytes())?;
    let total = dataset.total;
    staged.commit().map(|_| total)
}

struct DatasetWriter<'a> {
    folder: &'a Path,
    bite_size: u64,
    rounds: Vec<RoundWriter>,
    total: DatasetSize,
}

impl DatasetWriter<'_> {
    fn add(&mut self, document: &Quads) -> Result<()> {
        self.total.add(document);
        let bite_size = self.bite_size;
        self.round(document.round)?.add(document, bite_size)
    }

    fn round(&mut self, number: usize) -> Result<&mut RoundWriter> {
        for number in self.rounds.len()..=number {
            let bite = GzipFile::create(self.folder.join(bite_name(number, 0)))?;
            self.rounds.push(RoundWriter {
                folder: self.folder.into(),
                number,
                bite,
                bites: 1,
                size: DatasetSize::default(),
            });
        }
        Ok(&mut self.rounds[number])
    }
}

/// One round's data files, while they are written.
struct RoundWriter {
    folder: PathBuf,
    number: usize,
    bite: GzipFile,
    bites: usize,
    size: DatasetSize,
}

fn bite_name(round: usize, bite: usize) -> String {
    format!("data-{round}-{bite}.nq.gz")
}

impl RoundWriter {
    fn add(&mut self, document: &Quads, bite_size: u64) -> Result<()> {
        let written = self.bite.plain_bytes();
        if written > 0 && written + document.text.len() as u64 > bite_size {
            let next = GzipFile::create(self.folder.join(bite_name(self.number, self.bites)))?;
            self.size.gzipped_bytes += std::mem::replace(&mut self.bite, next).finish()?;
            self.bites += 1;
        }
        self.size.add(document);
        self.bite.write(document.text.as_bytes())
    }

    fn finish(mut self) -> Result<RoundFiles> {
        self.size.gzipped_bytes += self.bite.finish()?;
        let mut files: Vec<_> = (0..self.bites).map(|bite| bite_name(self.number, bite)).collect();
        if let [only] = files.as_mut_slice() {
            let bite = std::mem::replace(only, format!("data-{}.nq.gz", self.number));
            output::rename(&self.folder.join(bite), &self.folder.join(only))?;
        }
        Ok(RoundFiles { files, size: self.size })
    }
}
