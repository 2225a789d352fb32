//! Host names, headers and redirects that a seeded generator has damaged. No reply may end a crawl.

use ldhealth::sim::{PORT, Reply, Site, http, https};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use url::{Host, Url};

use crate::web::{Trial, alive};

const HOSTS: usize = 120;
const PAGES: usize = 4;

const LABELS: &[&str] = &["www", "data-set", "xn--bcher-kva", "bücher", "a.b.c", "0x7f", "例え", "UPPER"];
const NAME_PIECES: &[&str] =
    &["-", "--", "_", "!", "~", "*", "$", "'", "(", "+", ",", "=", ".", "xn--", "ß", "%41", "9"];
const URL_PIECES: &[&str] =
    &["%", "%zz", "%00", "\\", "..", "/", "//", "?", "#", " ", "\t", "@", ":", "[", "]", "é", "\"", "<", "{", "|", ";"];
const HEAD_PIECES: &[&str] =
    &["\r\n", "\n", "\r", "\0", " ", "\t", ":", ";", ",", "=", "\"", "-", "0", "99999999999999999999", "1e400", "é"];

const STATUSES: &[u16] = &[100, 101, 200, 200, 200, 204, 206, 300, 301, 302, 303, 304, 307, 308, 404, 429, 503, 999];
const HEADERS: &[&str] = &[
    "Content-Type: text/turtle; charset=utf-16",
    "Content-Type: text/html; charset=\"x-unknown\"",
    "Content-Type: application/ld+json",
    "Content-Length: 30",
    "Content-Encoding: gzip",
    "Content-Encoding: br, deflate",
    "Transfer-Encoding: chunked",
    "Connection: upgrade",
    "Retry-After: 0",
    "Retry-After: Fri, 31 Dec 9999 23:59:59 GMT",
    "Set-Cookie: a=b; Domain=.test; Path=/; Max-Age=1; Expires=Thu, 01 Jan 1970 00:00:00 GMT",
];
/// The text before and after the URL in each header that holds one.
const URL_HEADERS: &[(&str, &str)] = &[
    ("Location: ", ""),
    ("Location: ", ""),
    ("Content-Location: ", ""),
    ("Refresh: 0; url=", ""),
    ("Link: <", ">; rel=\"alternate\"; type=\"text/turtle\""),
];
const BODIES: &[&str] = &[
    "",
    "<> <urn:v:name> \"It\" .\n",
    "<html><title>A page</title><p>Some words.</p></html>",
    "{\"@id\": \"\", \"urn:v:name\": \"It\"}",
    "5\r\nhello\r\n0\r\n\r\n",
    "User-agent: *\nCrawl-delay: 0.01\nDisallow: /2*$\n",
];

struct Mutator(ChaCha8Rng);

impl Mutator {
    fn pick<T: Copy>(&mut self, things: &[T]) -> T {
        things[self.0.random_range(0..things.len())]
    }

    /// Makes up to two changes: a piece is put in, or a stretch is cut out or repeated.
    fn mutate(&mut self, text: &str, pieces: &[&str]) -> String {
        let mut letters: Vec<char> = text.chars().collect();
        for _ in 0..self.0.random_range(0..3) {
            let start = self.0.random_range(0..=letters.len());
            let end = letters.len().min(start + self.0.random_range(0..4));
            let replacement = match self.0.random_range(0..8) {
                0 => Vec::new(),
                1 => letters[start..end].repeat(self.pick(&[2, 30, 3000])),
                _ => self.pick(pieces).chars().chain(letters[start..end].iter().copied()).collect(),
            };
            letters.splice(start..end, replacement);
        }
        letters.into_iter().collect()
    }

    fn host(&mut self, number: usize) -> String {
        let label = self.pick(LABELS);
        format!("{}.h{number}.test", self.mutate(label, NAME_PIECES))
    }

    /// A damaged reference to a page. It names no address and no other port, so nothing else is ever dialled.
    fn reference(&mut self, hosts: &[String]) -> String {
        let base = Url::parse(&http("base.test", "/")).unwrap();
        loop {
            let host = &hosts[self.0.random_range(0..hosts.len())];
            let path = format!("/{}", self.0.random_range(0..PAGES));
            let sound = [http(host, &path), https(host, &path), format!("//{host}:{PORT}{path}"), path];
            let sound = &sound[self.0.random_range(0..sound.len())];
            let reference = self.mutate(sound, URL_PIECES);
            let stays_inside = |url: Url| matches!(url.host(), Some(Host::Domain(_))) && url.port() == Some(PORT);
            if base.join(&reference).ok().is_none_or(stays_inside) {
                return reference;
            }
        }
    }

    fn reply(&mut self, hosts: &[String]) -> Reply {
        let mut head = format!("HTTP/1.1 {} Status\r\n", self.pick(STATUSES));
        for _ in 0..self.0.random_range(0..4) {
            head.extend([self.pick(HEADERS), "\r\n"]);
        }
        let head = self.mutate(&head, HEAD_PIECES);
        let (before, after) = self.pick(URL_HEADERS);
        let reference = self.reference(hosts);
        Reply::raw(format!("{head}{before}{reference}{after}\r\n\r\n{}", self.pick(BODIES))).then_close()
    }

    fn site(&mut self, hosts: &[String]) -> Site {
        let mut site = Site::always(self.reply(hosts));
        if self.0.random_range(0..5) == 0 {
            site = site.route("/robots.txt", self.reply(hosts));
        }
        (1..PAGES).fold(site, |site, page| site.route(&format!("/{page}"), self.reply(hosts)))
    }
}

/// The name that a client sends for a host, if it can have one.
fn ascii_name(host: &str) -> String {
    Host::parse(host).map_or_else(|_| host.to_ascii_lowercase(), |host| host.to_string())
}

fn crawl_mutated_web(seed: u64) {
    let mut mutator = Mutator(ChaCha8Rng::seed_from_u64(seed));
    let hosts: Vec<String> = (0..HOSTS).map(|number| mutator.host(number)).collect();
    let mut sites: Vec<_> = hosts.iter().map(|host| (ascii_name(host), mutator.site(&hosts))).collect();
    sites.push(("sound.test".into(), alive()));
    let sound = http("sound.test", "/0");
    let mut seeds = vec![sound.clone()];
    for host in &hosts {
        let scheme = mutator.pick(&[http, https]);
        seeds.extend((0..PAGES).map(|page| scheme(host, &format!("/{page}"))));
    }

    let trial = Trial::new(sites, seeds);
    trial.crawl(&["--delay", "0ms", "--max-retry-after", "1s"]);
    let endings = trial.endings();
    assert_eq!(endings[&sound], "200 direct", "seed {seed}");
    assert!(endings.len() > HOSTS * PAGES * 3 / 4, "seed {seed} leaves only {} seeds", endings.len());
    for kind in ["200", "http_malformed", "connection_closed", "redirect_without_location"] {
        assert!(endings.values().any(|ending| ending.contains(kind)), "seed {seed} gives no {kind}");
    }
    trial.scratch.run(&["reparse", "study"]);
    trial.scratch.run(&["report", "study"]);
}

/// Set `MUTATION_SEEDS` to try more than one web.
#[test]
fn no_host_name_header_or_redirect_ends_a_crawl() {
    let seeds = std::env::var("MUTATION_SEEDS").map_or(1, |count| count.parse().unwrap());
    (0..seeds).for_each(crawl_mutated_web);
}
