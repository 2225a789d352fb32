//! A row of the view `hosts` (`queries/views/hosts.sql`).

use crate::analysis::steps::{IriEnding, Measure, State};
use crate::study::table::Text;
use crate::table;

table! {
    name = "hosts", unique = [host, pld];
    /// A view with one row per seed set and host that has seed IRIs in `requests`.
    #[derive(Default)]
    pub struct HostRow<'a> {
        /// The seed set's name.
        seed_set: Text<'a>,
        /// `head` or `tail`.
        seed_partition: Text<'a>,
        /// The host.
        host: Text<'a>,
        /// Its pay-level domain.
        pld: Text<'a>,
        /// Its top-level domain; null for an address.
        tld: Option<Text<'a>>,
        /// 1 for the set's largest host.
        host_rank: i64,
        /// Its distinct IRIs before sampling.
        iri_count: i64,
        /// Its IRIs in the sample.
        sampled_count: i64,
        /// Its rows in `requests` at depth 0.
        total: i64,
        /// Of those, the ones with a status.
        answered: i64,
        /// The ones with a 200.
        ok: i64,
        /// The ones with RDF.
        parsed: i64,
        /// The ones with a CDIRI.
        cdiri: i64,
        /// The ones that a rule of the crawler stopped.
        skipped: i64,
        /// The ones with no status that were skipped, or that failed (or may have failed) at robots.txt.
        undecided: i64,
        /// The ones with RDF, undecided or short of a JSON-LD context.
        parsed_max: i64,
        /// The ones with a CDIRI, undecided or short of a JSON-LD context.
        cdiri_max: i64,
        /// The ones that are `alive` or `moved`.
        working: i64,
        /// The ones that are `soft_404`, `parked`, `gone` or `broken`.
        rotten: i64,
        /// The rotten ones that are not undecided.
        rotten_min: i64,
        /// The ones that robots.txt forbade, or that failed while it was fetched.
        robots_hidden: i64,
        /// The sum of `weight` over its rows, with 1 for a null.
        weight: i64,
        /// That sum over the rows in `answered`.
        answered_weight: i64,
        /// That sum over the rows in `ok`.
        ok_weight: i64,
        /// That sum over the rows in `parsed`.
        parsed_weight: i64,
        /// That sum over the rows in `cdiri`.
        cdiri_weight: i64,
        /// That sum over the rows in `undecided`.
        undecided_weight: i64,
        /// That sum over the rows in `parsed_max`.
        parsed_max_weight: i64,
        /// That sum over the rows in `cdiri_max`.
        cdiri_max_weight: i64,
        /// That sum over the rows in `rotten`.
        rotten_weight: i64,
        /// Where `weight` is null (format 1), the sampled IRIs that were merged into other seeds; otherwise 0.
        unweighted: i64,
    }
}

impl HostRow<'_> {
    /// That fraction of the host's IRIs before sampling.
    #[inline]
    pub(super) fn at_full_size(&self, count: i64, total: i64) -> i64 {
        (self.iri_count as f64 * (count as f64 / total as f64)).round() as i64
    }

    /// Counts some rows of `requests` that ended alike. `weight` is the sum of their weights.
    #[inline]
    pub(super) fn add(&mut self, ending: IriEnding, rows: i64, weight: i64) {
        let answered = i64::from(ending.is(Measure::Reached(State::OtherStatus)));
        let ok = i64::from(ending.is(Measure::Reached(State::Ok)));
        let parsed = i64::from(ending.is(Measure::Reached(State::Rdf)));
        let cdiri = i64::from(ending.is(Measure::Reached(State::Cdiri)));
        let undecided = i64::from(ending.is(Measure::Undecided));
        let parsed_max = i64::from(ending.is(Measure::AtMost(State::Rdf)));
        let cdiri_max = i64::from(ending.is(Measure::AtMost(State::Cdiri)));
        let rotten = i64::from(ending.is(Measure::Rotten));
        self.total += rows;
        self.weight += weight;
        self.answered += rows * answered;
        self.answered_weight += weight * answered;
        self.ok += rows * ok;
        self.ok_weight += weight * ok;
        self.parsed += rows * parsed;
        self.parsed_weight += weight * parsed;
        self.cdiri += rows * cdiri;
        self.cdiri_weight += weight * cdiri;
        self.undecided += rows * undecided;
        self.undecided_weight += weight * undecided;
        self.parsed_max += rows * parsed_max;
        self.parsed_max_weight += weight * parsed_max;
        self.cdiri_max += rows * cdiri_max;
        self.cdiri_max_weight += weight * cdiri_max;
        self.skipped += rows * i64::from(ending.is(Measure::In(State::Skipped)));
        self.working += rows * i64::from(ending.is(Measure::Working));
        self.rotten += rows * rotten;
        self.rotten_weight += weight * rotten;
        self.rotten_min += rows * i64::from(ending.is(Measure::RottenAtLeast));
        self.robots_hidden += rows * i64::from(ending.is(Measure::HiddenByRobots));
    }
}
