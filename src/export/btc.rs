//! A dataset laid out as the Billion Triples Challenge's of 2014.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::access;
use super::gzip::Gzip;
use super::quads::Quads;
pub use super::stats::Size;
use super::stats::{self, Round};
use crate::io::input::Share;
use crate::io::output::{self, Staged};
use crate::study::Study;
use crate::web::replay::documents;

/// Writes the dataset into the new folder `target`, and returns its size.
///
/// A round's data is split between documents into bites of at most `bite_size` bytes before compression.
pub fn run(study: &Study, target: &Path, bite_size: u64, memory: u64) -> Result<Size> {
    output::ensure_free(target)?;
    let _reading = study.read_lock()?;
    let staged = Staged::new(target)?;
    let mut dataset = Dataset { folder: staged.path(), bite_size, rounds: Vec::new(), total: Size::default() };
    let quads = |listed: &_, statements: &_| Quads::new(listed, statements, &|_| Ok(None));
    documents::for_each(
        study,
        staged.path(),
        memory,
        Share::ALL,
        quads,
        |document| dataset.add(&document),
        &crate::io::progress::Monitor::stderr(),
    )?;
    let count = access::write(study, staged.path(), dataset.rounds.len().max(1), memory)?;
    dataset.round(count - 1)?;
    let rounds = dataset.rounds.into_iter().map(Data::finish).collect::<Result<Vec<_>>>()?;
    dataset.total.gzipped_bytes = rounds.iter().map(|round| round.size.gzipped_bytes).sum();
    output::write(&staged.path().join("stats.csv"), stats::csv(&rounds, &dataset.total).as_bytes())?;
    output::write(&staged.path().join("void.ttl"), stats::void(&rounds, &dataset.total, &study.manifest).as_bytes())?;
    let total = dataset.total;
    staged.commit().map(|_| total)
}

struct Dataset<'a> {
    folder: &'a Path,
    bite_size: u64,
    rounds: Vec<Data>,
    total: Size,
}

impl Dataset<'_> {
    fn add(&mut self, document: &Quads) -> Result<()> {
        self.total.add(document);
        let bite_size = self.bite_size;
        self.round(document.round)?.add(document, bite_size)
    }

    fn round(&mut self, number: usize) -> Result<&mut Data> {
        for number in self.rounds.len()..=number {
            let bite = Gzip::create(self.folder.join(bite_name(number, 0)))?;
            self.rounds.push(Data { folder: self.folder.into(), number, bite, bites: 1, size: Size::default() });
        }
        Ok(&mut self.rounds[number])
    }
}

/// One round's data files, while they are written.
struct Data {
    folder: PathBuf,
    number: usize,
    bite: Gzip,
    bites: usize,
    size: Size,
}

fn bite_name(round: usize, bite: usize) -> String {
    format!("data-{round}-{bite}.nq.gz")
}

impl Data {
    fn add(&mut self, document: &Quads, bite_size: u64) -> Result<()> {
        let written = self.bite.plain_bytes();
        if written > 0 && written + document.text.len() as u64 > bite_size {
            let next = Gzip::create(self.folder.join(bite_name(self.number, self.bites)))?;
            self.size.gzipped_bytes += std::mem::replace(&mut self.bite, next).finish()?;
            self.bites += 1;
        }
        self.size.add(document);
        self.bite.write(document.text.as_bytes())
    }

    fn finish(mut self) -> Result<Round> {
        self.size.gzipped_bytes += self.bite.finish()?;
        let mut files: Vec<_> = (0..self.bites).map(|bite| bite_name(self.number, bite)).collect();
        if let [only] = files.as_mut_slice() {
            let bite = std::mem::replace(only, format!("data-{}.nq.gz", self.number));
            output::rename(&self.folder.join(bite), &self.folder.join(only))?;
        }
        Ok(Round { files, size: self.size })
    }
}
