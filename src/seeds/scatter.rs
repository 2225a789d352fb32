//! The first step: normalises IRIs, and sends each to its host's bucket or only to be counted.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::counts::{FileCounts, Occurrences};
use super::fields::{FieldCollector, FieldProfiles};
use super::job::{
    CANDIDATES, CandidateOrigin, CandidateRecord, OriginMessage, RECORDS, SCATTERED, Scattered, SeedJob, UNDRAWN_HASHES,
};
use super::keys::{CountedIri, HostKey, SetIndex, sample_hash};
use super::prefilter::{Prefilter, Screening, Thresholds};
use crate::formats::lists::{self, AddLinks, LinkSink, Links, Portion, ReadOptions, Remark};
use crate::io::input::{self, Share};
use crate::io::jobs::Task;
use crate::io::spill::{Spill, SpillWriter, Tail};
use crate::iri::{self, Invalid, NormalIri};

pub(super) fn run(job: &SeedJob, task: &Task) -> Result<()> {
    let total = input::size(job.files.iter().map(|file| file.path.as_path())).filter(|_| task.share == Share::ALL);
    let meter = task.monitor.bytes("reading seeds", total).into_meter();
    let options = ReadOptions {
        column: job.settings.column.as_deref(),
        predicates: &job.settings.predicates,
        scratch: task.folder,
    };
    let thresholds = Thresholds::new(job.settings.cap, task.memory / 5);
    let scatter = ScatterSinks {
        job,
        candidates: task.send(CANDIDATES)?,
        hashes: task.send(UNDRAWN_HASHES)?,
        records: task.send(RECORDS)?,
        thresholds: &thresholds,
        prefilter_memory: task.memory / 20 / rayon::current_num_threads() as u64,
        idle_prefilters: Mutex::default(),
        fields: Mutex::default(),
    };
    let read = |portion: Portion<'_>| -> Result<(usize, FileCounts)> {
        let sink = FileSink { scatter: &scatter, file: portion.position(), counts: Mutex::default() };
        portion.read(options, &meter, &sink)?;
        Ok((job.source_of_file[sink.file], sink.counts.into_inner()))
    };
    let portions = lists::portions(&job.files, task.share, options)?;
    let counts = portions.into_par_iter().with_max_len(1).map(read).collect::<Result<_>>()?;
    drop(scatter.idle_prefilters);
    task.deliver(CANDIDATES, scatter.candidates)?;
    task.deliver(UNDRAWN_HASHES, scatter.hashes)?;
    task.deliver(RECORDS, scatter.records)?;
    task.post(SCATTERED, &Scattered { counts, fields: scatter.fields.into_inner() })
}

/// Where all threads put the IRIs of all files.
struct ScatterSinks<'a> {
    job: &'a SeedJob,
    candidates: Spill,
    hashes: Spill,
    records: Spill,
    thresholds: &'a Thresholds,
    /// The memory of one thread's prefilter.
    prefilter_memory: u64,
    idle_prefilters: Mutex<Vec<Prefilter<'a>>>,
    fields: Mutex<FieldProfiles>,
}

/// Where all threads put the IRIs of one file.
struct FileSink<'a, 'job> {
    scatter: &'a ScatterSinks<'job>,
    /// The position in [`SeedJob::files`].
    file: usize,
    counts: Mutex<FileCounts>,
}

impl LinkSink for FileSink<'_, '_> {
    fn batch(&self, fill: AddLinks<'_>) -> Result<()> {
        let scatter = self.scatter;
        let job = scatter.job;
        let prefilter = scatter.idle_prefilters.lock().pop();
        let mut batch = ScatterBatch {
            set: job.sources[job.source_of_file[self.file]].set,
            file: self.file as u32,
            random_seed: job.settings.random_seed,
            prefilter: prefilter.unwrap_or_else(|| Prefilter::new(scatter.thresholds, scatter.prefilter_memory)),
            candidates: scatter.candidates.writer(),
            hashes: scatter.hashes.writer(),
            records: scatter.records.writer(),
            buffer: String::new(),
            row: None,
            fields: FieldCollector::default(),
            kept: 0,
            invalid: BTreeMap::new(),
            remarks: BTreeMap::new(),
            outcome: Ok(()),
        };
        fill(&mut batch)?;
        scatter.idle_prefilters.lock().push(batch.prefilter);

        let mut counts = self.counts.lock();
        counts.kept += batch.kept;
        batch.invalid.iter().for_each(|(reason, found)| counts.skip(reason.to_string(), found));
        batch.remarks.iter().for_each(|(&remark, found)| counts.remark(remark, found));
        let mut fields = scatter.fields.lock();
        batch.fields.finish(&mut fields);
        batch.outcome.and_then(|()| fields.check()).with_context(|| input::name(&job.files[self.file].path))
    }
}

/// One thread's way into a [`FileSink`].
struct ScatterBatch<'a, 'job> {
    set: SetIndex,
    file: u32,
    random_seed: u64,
    prefilter: Prefilter<'job>,
    candidates: SpillWriter<'a>,
    hashes: SpillWriter<'a>,
    records: SpillWriter<'a>,
    buffer: String,
    /// The number of the open record, if there is one.
    row: Option<u64>,
    fields: FieldCollector,
    kept: u64,
    invalid: BTreeMap<Invalid, Occurrences>,
    remarks: BTreeMap<Remark, Occurrences>,
    /// The first failure, after which nothing more is added.
    outcome: Result<()>,
}

impl ScatterBatch<'_, '_> {
    #[inline]
    fn try_add(&mut self, text: &str, original: &str) -> Result<()> {
        let NormalIri { text: normal, host } = match iri::normalize_listed(text, &mut self.buffer) {
            Ok(normal) => normal,
            Err(invalid) => {
                self.invalid.entry(invalid).or_default().add(1, Some(original));
                return Ok(());
            }
        };
        self.kept += 1;
        let host = HostKey::new(self.set, host);
        let sample_hash = sample_hash(normal, self.random_seed);
        let screening = self.prefilter.screen(host, sample_hash);
        if let Some(row) = self.row {
            self.fields.accept(self.file);
            if screening != Screening::NotDrawn {
                let original = (original != normal).then_some(original);
                let origin =
                    CandidateOrigin { file: self.file, row, iri: normal, original, fields: &self.fields.values };
                let message: OriginMessage<'_> = (Some(origin), None);
                self.records.add(host.bucket_hash(), &message)?;
            }
        }
        match screening {
            Screening::Repeat => Ok(()),
            Screening::NotDrawn => CountedIri::send(host, self.set, sample_hash, &mut self.hashes),
            Screening::Candidate => {
                let candidate: CandidateRecord<'_> = (self.set, Tail(normal.as_bytes()));
                self.candidates.add(host.bucket_hash(), &candidate)
            }
        }
    }
}

impl Links for ScatterBatch<'_, '_> {
    #[inline]
    fn add_as(&mut self, iri: &str, original: &str) {
        if self.outcome.is_ok() {
            self.outcome = self.try_add(iri, original);
        }
    }

    fn remark(&mut self, remark: Remark, count: u64, example: Option<&str>) {
        self.remarks.entry(remark).or_default().add(count, example);
    }

    fn begin_record(&mut self, row: u64) {
        self.row = Some(row);
        self.fields.clear();
    }

    #[inline]
    fn field(&mut self, name: &str, value: &str) {
        if self.outcome.is_ok() {
            match self.fields.add(name, value) {
                Ok(false) => {}
                Ok(true) => self.note(Remark::FieldCut, name),
                Err(error) => self.outcome = Err(error),
            }
        }
    }

    fn end_record(&mut self) {
        self.row = None;
    }
}
