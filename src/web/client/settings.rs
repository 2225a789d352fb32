//! The settings of every command that fetches. They are its flags too, so each default stands once.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::builder::RangedU64ValueParser;
use clap::{Args, FromArgMatches};
use http::HeaderValue;
use http::header::{self, HeaderMap};
use ipnet::IpNet;

use crate::io::input::Share;
use crate::io::units::{body_size, duration};
use crate::rdf::{self, Extract};

/// The long-tail paper's Accept header.
pub const ACCEPT: &str = "application/n-triples;q=1, text/turtle;q=0.9, application/n-quads;q=0.9, application/ld+json;q=0.8, \
                          application/rdf+xml;q=0.7, application/trig;q=0.7, */*;q=0.5";

/// How to fetch. The default is the long-tail paper's, where the paper has one.
#[derive(Debug, Clone, Args)]
#[group(id = "fetching")]
#[command(next_help_heading = "Fetching")]
pub struct Settings {
    /// An e-mail address or URL at which site owners reach you; goes into User-Agent and From
    #[arg(long, value_name = "ADDRESS", value_parser = header_text)]
    pub contact: Option<String>,
    /// A list of hosts that are never asked, nor their subdomains
    #[arg(long, value_name = "FILE")]
    pub exclude: Option<PathBuf>,
    /// The longest that one whole HTTP exchange may take
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = positive_duration)]
    pub timeout: Duration,
    /// The pause between two requests to one host
    #[arg(long, value_name = "TIME", default_value = "100ms", value_parser = duration)]
    pub delay: Duration,
    /// The longest Retry-After that is waited for
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = duration)]
    pub max_retry_after: Duration,
    /// Redirects to follow for one IRI
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = clap::value_parser!(u32).range(..=1000))]
    pub max_redirects: u32,
    /// A body that reaches this size, decoded, is skipped
    #[arg(long, value_name = "SIZE", default_value = "10MB", value_parser = body_size)]
    pub max_body: u64,
    /// Give a host up after more than this many failures in a row
    #[arg(long, value_name = "N", default_value_t = 50)]
    pub max_failures: u32,
    /// A host's time budget grows by this for each of its IRIs
    #[arg(long, value_name = "TIME", default_value = "2s", value_parser = duration)]
    pub budget_per_iri: Duration,
    /// The part of a host's time budget that is the same for all
    #[arg(long, value_name = "TIME", default_value = "13s", value_parser = duration)]
    pub budget_base: Duration,
    /// Hosts in progress [default: 4096, or what the open-file limit allows]
    #[arg(long, value_name = "N", value_parser = count())]
    pub concurrency: Option<usize>,
    /// Requests at once to one address
    #[arg(long, value_name = "N", default_value_t = 8, value_parser = count())]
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
    #[arg(long, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// What to read from HTML: a list of jsonld, rdfa and microdata
    #[arg(long, value_name = "KINDS", default_value_t)]
    pub extract: Extract,
    /// The Accept header [default: the RDF types, N-Triples first, then anything]
    #[arg(long, value_name = "TYPES", default_value = ACCEPT, hide_default_value = true, value_parser = header_text)]
    pub accept: String,
}

/// What to crawl of a study, and what to keep.
#[derive(Debug, Clone, Args)]
#[group(id = "crawling")]
#[command(next_help_heading = "Crawling")]
pub struct Options {
    /// Follow the links in documents for this many rounds
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(i32).range(0..=1000))]
    pub depth: i32,
    /// IRIs that a round takes from one pay-level domain [default: no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_per_pld: Option<u64>,
    /// End a round when fewer pay-level domains than this have IRIs left
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u64).range(1..))]
    pub min_plds: u64,
    /// Keep no responses; `reparse` and `export` then have nothing to read
    #[arg(long)]
    pub no_payloads: bool,
    /// Crawl only share I of N (I from 0), divided by pay-level domain
    #[arg(long, value_name = "I/N", default_value = "0/1", hide_default_value = true)]
    pub shard: Share,
    /// Added to every time that is logged, so that a simulated crawl can lie at another date.
    #[arg(skip)]
    pub clock_shift_ms: i64,
}

fn defaults<T: Args + FromArgMatches>() -> T {
    let matches = T::augment_args(clap::Command::new("defaults")).get_matches_from(["defaults"]);
    T::from_arg_matches(&matches).expect("every flag is optional")
}

impl Default for Settings {
    fn default() -> Self {
        defaults()
    }
}

impl Default for Options {
    fn default() -> Self {
        defaults()
    }
}

impl Settings {
    /// How bodies are read.
    pub fn rdf_options(&self) -> rdf::Options {
        rdf::Options { extract: self.extract, max_bytes: self.max_body, ..rdf::Options::default() }
    }

    /// The headers of every request.
    pub(crate) fn headers(&self) -> Result<HeaderMap> {
        let contact = self.contact.as_ref().map(|contact| format!(" (+{contact})")).unwrap_or_default();
        let headers = [
            (header::USER_AGENT, Some(format!("ldhealth/{}{contact}", env!("CARGO_PKG_VERSION")))),
            (header::FROM, self.contact.as_ref().map(|contact| contact.trim_start_matches("mailto:").into())),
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
