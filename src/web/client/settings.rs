//! The settings of every command that fetches. Each is declared once, as a flag and as an entry of the manifest.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use clap::builder::RangedU64ValueParser;
use http::HeaderValue;
use http::header::{self, HeaderMap};
use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use crate::io::input::Share;
use crate::io::units::{body_size, duration, web_iri};
use crate::rdf::{self, Extract};
use crate::web::dereference::context::ContextFile;
use crate::web::dereference::read_marks;

/// The long-tail paper's Accept header.
pub const ACCEPT: &str = "application/n-triples;q=1, text/turtle;q=0.9, application/n-quads;q=0.9, application/ld+json;q=0.8, \
                          application/rdf+xml;q=0.7, application/trig;q=0.7, */*;q=0.5";

/// How to fetch. The default is the long-tail paper's, where the paper has one.
#[derive(Debug, Clone, Args, Serialize, Deserialize)]
#[group(id = "fetching")]
#[command(next_help_heading = "Fetching")]
#[serde(default)]
pub struct FetchSettings {
    /// An e-mail address or URL at which site owners reach you; goes into User-Agent, and an address into From
    #[arg(long, value_name = "ADDRESS", value_parser = header_text)]
    pub contact: Option<String>,
    /// A list of hosts (with their subdomains), addresses and address blocks that are never asked
    #[arg(long, value_name = "FILE", value_parser = absolute)]
    #[serde(rename = "exclude_path")]
    pub exclude: Option<PathBuf>,
    /// Entries that are excluded beside those in the file.
    #[arg(skip)]
    #[serde(rename = "exclude")]
    pub excluded: BTreeSet<String>,
    /// The longest that one whole HTTP exchange may take
    #[arg(long, value_name = "TIME", default_value = time::text(Self::default().timeout), value_parser = positive_duration)]
    #[serde(with = "time")]
    pub timeout: Duration,
    /// The pause between two requests to one host
    #[arg(long, value_name = "TIME", default_value = time::text(Self::default().delay), value_parser = duration)]
    #[serde(with = "time")]
    pub delay: Duration,
    /// The longest Retry-After after which an IRI is asked again
    #[arg(long, value_name = "TIME", default_value = time::text(Self::default().max_retry_after), value_parser = duration)]
    #[serde(with = "time")]
    pub max_retry_after: Duration,
    /// Redirects to follow for one IRI
    #[arg(long, value_name = "N", default_value_t = Self::default().max_redirects, value_parser = clap::value_parser!(u32).range(..=1000))]
    pub max_redirects: u32,
    /// A body that reaches this size, decoded, is skipped
    #[arg(long, value_name = "SIZE", default_value = format!("{}MB", Self::default().max_body / 1_000_000), value_parser = body_size)]
    pub max_body: u64,
    /// Give a host or an address up after more than this many failures in a row
    #[arg(long, value_name = "N", default_value_t = Self::default().max_failures)]
    pub max_failures: u32,
    /// A host's time budget grows by this for each of its IRIs
    #[arg(long, value_name = "TIME", default_value = time::text(Self::default().budget_per_iri), value_parser = duration)]
    #[serde(with = "time")]
    pub budget_per_iri: Duration,
    /// The part of a host's time budget that is the same for all
    #[arg(long, value_name = "TIME", default_value = time::text(Self::default().budget_base), value_parser = duration)]
    #[serde(with = "time")]
    pub budget_base: Duration,
    /// Hosts in progress [default: 4096, or what the open-file limit allows]
    #[arg(long, value_name = "N", value_parser = count())]
    pub concurrency: Option<usize>,
    /// Requests at once to one address
    #[arg(long, value_name = "N", default_value_t = Self::default().per_ip, value_parser = count())]
    pub per_ip: usize,
    /// Ask again this often after a 5xx, a timeout or a failed look-up [default: 0; 1 with --depth]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100))]
    pub retries: Option<u32>,
    /// The name server [default: the system's]
    #[arg(long, value_name = "ADDR[:PORT]", value_parser = name_server)]
    pub dns: Option<SocketAddr>,
    /// Dial private addresses in this block too; repeatable
    #[arg(long, value_name = "CIDR", value_parser = block)]
    pub allow_net: Vec<IpNet>,
    /// Root certificates in PEM form, added to the system's
    #[arg(long, value_name = "FILE", value_parser = absolute)]
    #[serde(rename = "ca_path")]
    pub ca_file: Option<PathBuf>,
    /// A URL that is known to work, which shows that the network does when no other host answers; repeatable
    #[arg(long, value_name = "URL", value_parser = |text: &str| web_iri(text).map(String::from))]
    pub known_good: Vec<String>,
    /// What to read from HTML: a list of jsonld, rdfa and microdata
    #[arg(long, value_name = "KINDS", default_value_t)]
    #[serde(with = "kinds")]
    pub extract: Extract,
    /// Read the JSON-LD context at URL from FILE, and do not fetch it; repeatable
    #[arg(long, value_name = "URL=FILE")]
    pub context: Vec<ContextFile>,
    /// Do not ask for names that cannot exist; fewer soft 404s are then found
    #[arg(long)]
    pub no_controls: bool,
    /// More marks of error, parking and challenge pages
    #[arg(long, value_name = "FILE", value_parser = read_marks)]
    pub marks: Option<String>,
    /// The Accept header [default: the RDF types, N-Triples first, then anything]
    #[arg(long, value_name = "TYPES", default_value = ACCEPT, hide_default_value = true, value_parser = header_text)]
    pub accept: String,
    /// Neither fetch nor obey robots.txt. Only `check` offers this, and a crawl refuses it.
    #[arg(skip)]
    #[serde(skip)]
    pub ignore_robots: bool,
}

impl Default for FetchSettings {
    fn default() -> Self {
        Self {
            contact: None,
            exclude: None,
            excluded: BTreeSet::new(),
            timeout: Duration::from_secs(10),
            delay: Duration::from_millis(100),
            max_retry_after: Duration::from_secs(10),
            max_redirects: 10,
            max_body: 10_000_000,
            max_failures: 50,
            budget_per_iri: Duration::from_secs(2),
            budget_base: Duration::from_secs(13),
            concurrency: None,
            per_ip: 8,
            retries: None,
            dns: None,
            allow_net: Vec::new(),
            ca_file: None,
            known_good: Vec::new(),
            extract: Extract::default(),
            context: Vec::new(),
            no_controls: false,
            marks: None,
            accept: ACCEPT.into(),
            ignore_robots: false,
        }
    }
}

/// What to crawl of a study, and what to keep.
#[derive(Debug, Clone, Args, Serialize, Deserialize)]
#[group(id = "crawling")]
#[command(next_help_heading = "Crawling")]
#[serde(default)]
pub struct CrawlOptions {
    /// Follow the links in documents for this many rounds
    #[arg(long, value_name = "N", default_value_t = Self::default().depth, value_parser = clap::value_parser!(i32).range(0..=1000))]
    pub depth: i32,
    /// IRIs that a round takes from one pay-level domain [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_per_pld: Option<u64>,
    /// End a round when fewer pay-level domains than this have IRIs left
    #[arg(long, value_name = "N", default_value_t = Self::default().min_plds, value_parser = clap::value_parser!(u64).range(1..))]
    pub min_plds: u64,
    /// Keep no responses; `reparse` and `export` then have nothing to read
    #[arg(long)]
    pub no_payloads: bool,
    /// Crawl only share I of N (I from 0), divided by pay-level domain
    #[arg(long, value_name = "I/N", default_value = "0/1", hide_default_value = true)]
    #[serde(skip)]
    pub shard: Share,
    /// Added to every time that is logged, so that a simulated crawl can lie at another date.
    #[arg(skip)]
    #[serde(skip)]
    pub clock_shift_ms: i64,
}

impl Default for CrawlOptions {
    fn default() -> Self {
        Self { depth: 0, max_per_pld: None, min_plds: 1, no_payloads: false, shard: Share::ALL, clock_shift_ms: 0 }
    }
}

impl FetchSettings {
    /// How bodies are read.
    pub fn rdf_options(&self) -> rdf::Options {
        rdf::Options { extract: self.extract, max_bytes: self.max_body, ..rdf::Options::default() }
    }

    /// The headers of every request.
    pub(crate) fn headers(&self) -> Result<HeaderMap> {
        let contact = self.contact.as_ref().map(|contact| format!(" (+{contact})")).unwrap_or_default();
        // From may hold only a mailbox (RFC 9110, section 10.1.2).
        let mailbox = self.contact.as_deref().map(|contact| contact.trim_start_matches("mailto:"));
        let mailbox = mailbox.filter(|contact| contact.contains('@') && !contact.contains('/'));
        let headers = [
            (header::USER_AGENT, Some(format!("ldhealth/{}{contact}", env!("CARGO_PKG_VERSION")))),
            (header::FROM, mailbox.map(String::from)),
            (header::ACCEPT, Some(self.accept.clone())),
            (header::ACCEPT_ENCODING, Some("gzip, deflate".into())),
        ];
        let headers = headers.into_iter().filter_map(|(name, value)| Some((name, value?)));
        headers
            .map(|(name, value)| {
                Ok((name.clone(), HeaderValue::try_from(value).with_context(|| format!("invalid {name} header"))?))
            })
            .collect()
    }
}

/// Stores a length of time as it is typed.
mod time {
    use std::time::Duration;

    use serde::{Deserialize, Deserializer, Serializer};

    pub fn text(time: Duration) -> String {
        humantime::format_duration(time).to_string().replace(' ', "")
    }

    pub fn serialize<S: Serializer>(time: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&text(*time))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Duration, D::Error> {
        crate::io::units::duration(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
    }
}

/// Stores `--extract` as it is typed.
mod kinds {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::rdf::Extract;

    pub fn serialize<S: Serializer>(extract: &Extract, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(extract)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Extract, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Makes a path that a resume finds again from any folder. Standard input and URLs are left as they are.
fn absolute(text: &str) -> std::io::Result<PathBuf> {
    if text == "-" || text.contains("://") { Ok(text.into()) } else { std::path::absolute(text) }
}

fn count() -> RangedU64ValueParser<usize> {
    RangedU64ValueParser::new().range(1..=1_000_000)
}

fn header_text(text: &str) -> Result<String, &'static str> {
    let plain = !text.trim().is_empty() && text.bytes().all(|byte| matches!(byte, b' '..=b'~'));
    plain.then(|| text.trim().into()).ok_or("expected printable ASCII on one line")
}

fn positive_duration(text: &str) -> Result<Duration, String> {
    Some(duration(text)?).filter(|time| !time.is_zero()).ok_or_else(|| "expected more than 0".into())
}

fn name_server(text: &str) -> Result<SocketAddr, &'static str> {
    text.parse()
        .or_else(|_| text.parse().map(|ip| SocketAddr::new(ip, 53)))
        .map_err(|_| "expected an IP address, with or without a port")
}

fn block(text: &str) -> Result<IpNet, &'static str> {
    text.parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .map_err(|_| "expected an address or a block such as 127.0.0.0/8")
}
