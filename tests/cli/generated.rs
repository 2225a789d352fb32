//! A made-up study of any size, written straight into its tables, for tests and benchmarks of the analysis.

use std::path::Path;

use anyhow::Result;
use ldhealth::failure::{Failure, Phase};
use ldhealth::iri;
use ldhealth::study::rows::{Domain, Exception, Hop, Parse, Request, Seed};
use ldhealth::study::stage_settings::{CrawlSection, Recorded};
use ldhealth::study::table::{Timestamp, Writer};
use ldhealth::study::{Draft, Manifest, Study};
use ldhealth::verdict::Verdict;
use rayon::prelude::*;
use serde_json::{Value, json};

const SETS: [&str; 2] = ["dumps", "links"];
const HOSTS_PER_PART: i64 = 35_000;

/// The size and age of a study.
#[derive(Clone, Copy)]
pub struct Shape {
    /// Hosts in each of the two seed sets.
    pub hosts: i64,
    /// The largest host has this many IRIs, and the n-th an n-th of that.
    pub largest: i64,
    pub cap: i64,
    /// Each year some hosts die, and a few come back.
    pub year: u64,
}

/// The settings of a crawl, with usual values for the required ones that `settings` lacks.
pub fn crawl_settings(mut settings: Value) -> Result<Recorded<CrawlSection>> {
    let usual = json!({
        "timeout": "10s", "shards": 1, "allow_net": [], "exclude": [], "extract": "jsonld", "max_body": 10_000_000,
    });
    for (name, value) in usual.as_object().into_iter().flatten() {
        if settings.get(name).is_none() {
            settings[name] = value.clone();
        }
    }
    Recorded::new(&settings)
}

struct Tables {
    domains: Writer<Domain<'static>>,
    seeds: Writer<Seed<'static>>,
    requests: Writer<Request<'static>>,
    hops: Writer<Hop<'static>>,
    exceptions: Writer<Exception<'static>>,
    parses: Writer<Parse<'static>>,
}

/// A number below `limit` that depends on the text and the salt alone.
fn hash_below(text: &str, salt: u64, limit: u64) -> u64 {
    xxhash_rust::xxh3::xxh3_64_with_seed(text.as_bytes(), salt) % limit
}

impl Shape {
    pub fn write(self, path: &Path) -> Result<Study> {
        let draft = Draft::new(path)?;
        (0..=self.hosts / HOSTS_PER_PART).into_par_iter().try_for_each(|part| {
            let name = &format!("part-{part:05}");
            let mut tables = Tables {
                domains: draft.writer(name)?,
                seeds: draft.writer(name)?,
                requests: draft.writer(name)?,
                hops: draft.writer(name)?,
                exceptions: draft.writer(name)?,
                parses: draft.writer(name)?,
            };
            // Large and small hosts are mixed in every part, as they are in a crawl.
            let ranks = (1 + part..=self.hosts).step_by((self.hosts / HOSTS_PER_PART + 1) as usize);
            itertools::iproduct!(ranks, SETS).try_for_each(|(rank, set)| self.host(set, rank, &mut tables))?;
            tables.domains.finish().and(tables.seeds.finish()).and(tables.requests.finish())?;
            tables.hops.finish().and(tables.exceptions.finish()).and(tables.parses.finish())
        })?;
        let mut manifest = Manifest { simulated: true, ..Manifest::default() };
        manifest.settings.crawl = Some(crawl_settings(json!({ "timeout": format!("{}s", 10 + self.year) }))?);
        draft.commit(&manifest)
    }

    fn host(self, set: &str, rank: i64, tables: &mut Tables) -> Result<()> {
        let owner = if rank % 7 == 3 { "both" } else { set };
        let suffix = ["com", "org", "de", "co.uk", "blogs.org"][rank as usize % 5];
        let host = &*format!("{owner}-{:x}.{suffix}", hash_below(&rank.to_string(), 0, 1 << 44));
        let size =
            if set == SETS[0] { self.largest / rank } else { self.largest / 4 / rank + hash_below(host, 1, 4) as i64 };
        let (iri_count, sampled_count) = (size.max(1), size.clamp(1, self.cap));
        let row = Request {
            seed_set: set.into(),
            seed_partition: if iri_count > self.cap { "head" } else { "tail" }.into(),
            host: host.into(),
            pld: iri::pld(host).into(),
            tld: iri::tld(host).map(Into::into),
            weight: Some(1),
            ..Request::default()
        };
        let Request { seed_set, seed_partition, host, pld, .. } = row.clone();
        let seed = Seed {
            seed_set: seed_set.clone(),
            seed_partition: seed_partition.clone(),
            host: host.clone(),
            iri: "".into(),
            weight: Some(1),
        };
        tables.domains.push(&Domain {
            seed_set,
            seed_partition,
            host,
            pld,
            host_rank: rank,
            iri_count,
            sampled_count,
            seed_count: sampled_count,
        })?;
        for page in 0..sampled_count {
            let iri = format!("http://{}/resource/{page}", row.host);
            tables.seeds.push(&Seed { iri: iri.as_str().into(), ..seed.clone() })?;
            let mut request = Request { iri: iri.as_str().into(), ..row.clone() };
            self.fetch(&mut request, rank);
            self.judge(&mut request);
            tables.log(&request)?;
        }
        Ok(())
    }

    fn judge(self, request: &mut Request) {
        request.verdict = match (Verdict::of_answer(request.status, request.failure), request.redirects) {
            (Verdict::Alive, _) if request.title.as_deref() == Some("Page Not Found") => Verdict::Soft404,
            (Verdict::Alive, Some(1)) => Verdict::Moved,
            (verdict, _) => verdict,
        };
        request.verdict_reason = Some("generated".into());
        request.replacement = request.final_url.clone().filter(|_| request.verdict == Verdict::Moved);
        request.phase =
            request.failure.map(|_| [Phase::Connect, Phase::Robots][usize::from(hash_below(&request.host, 3, 9) == 0)]);
        let edition = self.year / (1 + hash_below(&request.iri, 3, 20));
        request.digest =
            request.body_bytes.map(|_| format!("{:016x}", hash_below(&request.iri, edition, u64::MAX)).into());
    }

    fn fetch(self, request: &mut Request, rank: i64) {
        let changed = self.year > 0 && hash_below(&request.host, 2 + self.year, 5) == 0;
        let site =
            hash_below(&request.host, if changed { 100 + self.year } else { 2 }, 12 + u64::from(rank.ilog10()) * 3);
        let page = hash_below(&request.iri, 0, 20);
        request.started_at = Some(Timestamp(
            1_700_000_000_000 + self.year as i64 * 365 * 86_400_000 + hash_below(&request.host, 9, 86_400_000) as i64,
        ));
        request.duration_ms = Some(20 + hash_below(&request.iri, 1, 90).pow(2) as i64);
        match (site, page) {
            (0, 0..=14) => return request.fail(Failure::DomainTooSlow),
            (0, _) | (_, 19) => return request.fail(Failure::Timeout),
            (1, 0..=9) => return request.fail(Failure::RobotsDenied),
            (11.., _) => {
                return request
                    .fail([Failure::DnsNxdomain, Failure::ConnectRefused, Failure::TlsCertificate][site as usize % 3]);
            }
            _ => request.status = Some([404, 404, 403, 500].get(page as usize).copied().unwrap_or(200)),
        }
        request.redirects = Some((site % 3) as i32);
        request.final_url =
            Some(request.iri.replacen("http:", if site % 3 == 1 { "https:" } else { "http:" }, 1).into());
        request.media_type = Some(if site < 7 { "text/html" } else { "text/turtle" }.into());
        if request.status == Some(200) {
            request.body_bytes = Some(hash_below(&request.iri, 2, 50) as i64 * 997);
            request.triples = (request.body_bytes > Some(0)).then_some(if site < 6 { 0 } else { page as i64 });
            request.rdf_format = (request.triples > Some(0)).then(|| if site < 7 { "html" } else { "turtle" }.into());
            request.title = (site < 7).then(|| if page == 4 { "Page Not Found" } else { "Welcome" }.into());
            if request.triples > Some(7) {
                request.cdiri = request.final_url.clone();
                request.cdiri_rule = Some(if site % 3 == 1 { "redirect" } else { "direct" }.into());
            }
        }
    }
}

impl Tables {
    fn log(&mut self, request: &Request) -> Result<()> {
        self.requests.push(request)?;
        let iri = || request.iri.as_ref().into();
        self.hops.push(&Hop {
            iri: Some(iri()),
            url: iri(),
            host: request.host.clone(),
            ip: Some(format!("127.0.0.{}", hash_below(&request.host, 4, 60)).into()),
            status: request.status,
            failure: request.failure,
            ..Hop::default()
        })?;
        if let Some(failure) = request.failure {
            self.exceptions
                .push(&Exception { phase: Some(Phase::Connect), ..Exception::new(iri(), iri(), failure) })?;
        }
        let Some(triples) = request.triples else { return Ok(()) };
        let result = if triples > 0 { "clean" } else { "no_rdf" }.into();
        self.parses.push(&Parse {
            iri: iri(),
            url: iri(),
            rdf_format: request.rdf_format.clone(),
            result,
            triples,
            ..Parse::default()
        })
    }
}
