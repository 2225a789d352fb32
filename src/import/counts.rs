//! What the input held, and so what a study of it cannot tell.

use std::collections::{BTreeMap, BTreeSet};

use strum::{EnumCount, IntoEnumIterator};

use crate::failure::Failure;
use crate::formats::logs::LogFormat;
use crate::formats::skipped::Skipped;
use crate::formats::warc::WarcFormat;

/// A kind of input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumIter, strum::EnumCount, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum InputFormat {
    Squid,
    Ldspider,
    Heritrix,
    Warcprox,
    Warc,
    Arc,
}

impl From<LogFormat> for InputFormat {
    fn from(format: LogFormat) -> Self {
        match format {
            LogFormat::Squid => Self::Squid,
            LogFormat::Ldspider => Self::Ldspider,
            LogFormat::Heritrix => Self::Heritrix,
            LogFormat::Warcprox => Self::Warcprox,
        }
    }
}

impl From<WarcFormat> for InputFormat {
    fn from(container: WarcFormat) -> Self {
        match container {
            WarcFormat::Warc => Self::Warc,
            WarcFormat::Arc => Self::Arc,
        }
    }
}

impl InputFormat {
    fn has_bodies(self) -> bool {
        matches!(self, Self::Warc | Self::Arc)
    }

    /// A failure from each class that the format records whenever it happens.
    fn records(self) -> &'static [Failure] {
        use Failure::*;
        match self {
            Self::Squid | Self::Warcprox => &[],
            Self::Ldspider => &[RobotsDenied, NotScheduled],
            Self::Heritrix => &[DnsFailure, Timeout, ConnectionClosed, RobotsDenied, NotScheduled],
            Self::Warc | Self::Arc => &[InvalidRedirect, TooLarge],
        }
    }
}

/// What was made of some lines or records.
#[derive(Debug, Clone, Copy, Default)]
pub struct InputCounts {
    formats: [FormatCounts; InputFormat::COUNT],
    /// Those that were understood but hold no http(s) URL, such as DNS look-ups.
    pub not_http: u64,
    /// WARC `resource` records of http(s) URLs, which hold no HTTP response.
    pub resources: u64,
    /// WARC `continuation` records, which hold the later segments of a response.
    pub continuations: u64,
    pub skipped: Skipped,
    /// Some failures have a code that stands for timeouts as well.
    pub hides_timeouts: bool,
    /// Some exchanges can only be completed by other lines or records.
    pub has_references: bool,
}

#[derive(Debug, Clone, Copy, Default)]
struct FormatCounts {
    hops: u64,
    /// One bit for each failure that was seen.
    failures: u64,
}

impl InputCounts {
    #[inline]
    pub fn add_hop(&mut self, format: InputFormat, failure: Option<Failure>) {
        let counts = &mut self.formats[format as usize];
        counts.hops += 1;
        counts.failures |= failure.map_or(0, |failure| 1 << failure as u32);
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (counts, other) in self.formats.iter_mut().zip(other.formats) {
            counts.hops += other.hops;
            counts.failures |= other.failures;
        }
        Self {
            formats: self.formats,
            not_http: self.not_http + other.not_http,
            resources: self.resources + other.resources,
            continuations: self.continuations + other.continuations,
            skipped: self.skipped.merge(other.skipped),
            hides_timeouts: self.hides_timeouts || other.hides_timeouts,
            has_references: self.has_references || other.has_references,
        }
    }

    /// The number of exchanges by the name of each format that gave any.
    pub fn hops(&self) -> BTreeMap<&'static str, u64> {
        self.present().map(|(format, counts)| (format.into(), counts.hops)).collect()
    }

    /// Whether any exchange came from a WARC or ARC file.
    pub fn has_records(&self) -> bool {
        self.present().any(|(format, _)| format.has_bodies())
    }

    /// What any of the formats cannot tell, in the words of the manifest's `unknown`.
    pub fn unknown(&self, has_redirects_file: bool, lacks_all_bodies: bool) -> Vec<String> {
        let mut unknown = BTreeSet::new();
        unknown.extend(Failure::Timeout.exception_class().filter(|_| self.hides_timeouts));
        for (format, counts) in self.present() {
            let names_targets = has_redirects_file || format.has_bodies() || format == InputFormat::Heritrix;
            unknown.extend((!format.has_bodies() || lacks_all_bodies).then_some("body"));
            unknown.extend((!names_targets).then_some("redirects"));
            let told =
                |failure: &Failure| format.records().contains(failure) || counts.failures >> *failure as u32 & 1 == 1;
            let told: Vec<_> = Failure::iter().filter(told).filter_map(Failure::exception_class).collect();
            unknown.extend(Failure::iter().filter_map(Failure::exception_class).filter(|class| !told.contains(class)));
        }
        unknown.into_iter().map(String::from).collect()
    }

    fn present(&self) -> impl Iterator<Item = (InputFormat, FormatCounts)> {
        InputFormat::iter().zip(self.formats).filter(|(_, counts)| counts.hops > 0)
    }
}
