//! The files and settings of one run, and the records that pass between its steps.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::counts::FileCounts;
use super::fields::FieldProfiles;
use super::keys::{HeadKey, HostKey, SetIndex};
use crate::formats::lists::ListFile;
use crate::io::jobs::Shuffle;
use crate::io::spill::{Tail, record};
use crate::study::ranking::{DEFAULT_CAP, HostSize};

/// All that shapes the seeds, besides the files.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    /// The most IRIs to take from one host.
    pub cap: u64,
    /// Chooses the sample.
    pub random_seed: u64,
    /// The name or number, from 1, of a table's column of IRIs, or the name of a field in JSON.
    pub column: Option<String>,
    /// If there are any, RDF gives only the objects of these.
    pub predicates: Vec<String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cap: DEFAULT_CAP, random_seed: 0, column: None, predicates: Vec::new() }
    }
}

/// The files and settings of one run of `seeds`.
#[derive(Serialize, Deserialize)]
pub struct SeedJob {
    /// The names of the seed sets, sorted so that the order of the arguments does not matter.
    pub(super) sets: Vec<String>,
    /// The files and folders, as they were given.
    pub(super) sources: Vec<SeedSource>,
    /// The files to read. A folder has one for each of its parts.
    pub(super) files: Vec<ListFile>,
    /// For each of `files`, its position in `sources`.
    pub(super) source_of_file: Vec<usize>,
    pub(super) settings: Settings,
}

#[derive(Serialize, Deserialize)]
pub(super) struct SeedSource {
    pub(super) set: SetIndex,
    pub(super) path: PathBuf,
}

/// A [`CandidateRecord`] for each IRI that may be in its host's sample, by host.
pub(super) const CANDIDATES: Shuffle = Shuffle { name: "candidates", weight: 0.7, lasting: false };
/// A [`CountedIri`](super::keys::CountedIri) for each of the other IRIs.
pub(super) const UNDRAWN_HASHES: Shuffle = Shuffle { name: "undrawn-hashes", weight: 0.2, lasting: true };
/// A [`CountedIri`](super::keys::CountedIri) for each candidate of a head host.
pub(super) const CANDIDATE_HASHES: Shuffle = Shuffle { name: "candidate-hashes", weight: 0.1, lasting: true };
/// A [`HostMessage`] for each host whose size is known.
pub(super) const COUNTED_HOSTS: Shuffle = Shuffle { name: "counted-hosts", weight: 0.2, lasting: false };
/// A [`HostMessage`] for each host whose size is the sum of its [`COUNTS`].
pub(super) const OTHER_HOSTS: Shuffle = Shuffle { name: "other-hosts", weight: 0.1, lasting: true };
/// A [`HostMessage`] with the number of a host's distinct IRIs that one thread found.
pub(super) const COUNTS: Shuffle = Shuffle { name: "counts", weight: 0.1, lasting: true };
/// An [`OriginMessage`] for each candidate that came from a record, by host.
pub(super) const RECORDS: Shuffle = Shuffle { name: "records", weight: 0.3, lasting: true };
/// An [`OriginMessage`] with the largest sample hash that was drawn from each head host.
pub(super) const CUTOFFS: Shuffle = Shuffle { name: "cutoffs", weight: 0.02, lasting: true };

/// A seed set, and an IRI in normal form.
pub(super) type CandidateRecord<'a> = (SetIndex, Tail<'a>);

/// Either a part of a host's count, or the host itself.
pub(super) type HostMessage<'a> = (Option<(HeadKey, u64)>, Option<HostSize<'a>>);

/// Either a record, or a host's cutoff. A cutoff sorts before the records of its host.
pub(super) type OriginMessage<'a> = (Option<CandidateOrigin<'a>>, Option<(HostKey, u128)>);

record! {
    /// An input record, and one IRI in it that may be drawn.
    pub(super) struct CandidateOrigin<'a> {
        /// The position in [`SeedJob::files`].
        pub(super) file: u32,
        pub(super) row: u64,
        /// The normal form, with its fragment.
        pub(super) iri: &'a str,
        /// The input's spelling, if that is another.
        pub(super) original: Option<&'a str>,
        /// The record's [values](super::fields::FieldCollector::values).
        pub(super) fields: &'a [u8],
    }
}

/// The note in which a task of the scatter step posts its [`Scattered`].
pub(super) const SCATTERED: &str = "scattered";
/// The notes in which a task posts the [`WrittenParts`] parts of one table.
pub(super) const SEEDS_WRITTEN: &str = "seeds-written";
pub(super) const ORIGINS_WRITTEN: &str = "origins-written";
/// The note in which the merge step posts its [`WrittenParts`] parts, and the size of each seed set.
pub(super) const DOMAINS_WRITTEN: &str = "domains-written";

/// What a task of the scatter step read.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Scattered {
    /// The counts of its portions, each with its position in [`SeedJob::sources`].
    pub(super) counts: Vec<(usize, FileCounts)>,
    pub(super) fields: FieldProfiles,
}

impl Scattered {
    /// The fields that any task saw.
    pub(super) fn all_fields(tasks: &[Self]) -> FieldProfiles {
        let mut fields = FieldProfiles::default();
        tasks.iter().for_each(|task| fields.merge(&task.fields));
        fields
    }
}

/// The parts of a table that one task wrote.
#[derive(Serialize, Deserialize)]
pub(super) struct WrittenParts {
    /// Their folder, within the scratch folder.
    pub(super) folder: PathBuf,
    /// The sum of a hash of each row.
    pub(super) digest: u64,
}
