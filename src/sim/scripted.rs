//! Sites that a test writes itself, with a journal of what they were asked.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use parking_lot::Mutex;

use super::reply::Reply;
use super::server::SimServer;
use super::web::{Address, Certificate, Dns, SimRequest, SimWeb};

const MOST_ADDRESSES: usize = 128;

/// One host. It has an address of its own, a good certificate and no robots.txt unless told so.
pub struct ScriptedSite {
    answer: Box<dyn Fn(&SimRequest) -> Reply + Send + Sync>,
    routes: HashMap<String, Reply>,
    dns: Option<Dns>,
    certificate: Certificate,
}

impl ScriptedSite {
    /// Answers with `answer` every target that has no [`route`](Self::route).
    pub fn new(answer: impl Fn(&SimRequest) -> Reply + Send + Sync + 'static) -> Self {
        let site = Self { answer: Box::new(answer), routes: HashMap::new(), dns: None, certificate: Certificate::Good };
        site.route("/robots.txt", Reply::status(404))
    }

    /// Gives the same reply to every target that has no [`route`](Self::route).
    pub fn always(reply: Reply) -> Self {
        Self::new(move |_| reply.clone())
    }

    /// Gives one target a reply of its own.
    pub fn route(mut self, target: &str, reply: Reply) -> Self {
        self.routes.insert(target.to_owned(), reply);
        self
    }

    /// Sets what its name resolves to.
    pub fn dns(mut self, dns: Dns) -> Self {
        self.dns = Some(dns);
        self
    }

    /// Sets what it shows in a TLS handshake.
    pub fn certificate(mut self, certificate: Certificate) -> Self {
        self.certificate = certificate;
        self
    }
}

/// An entry of the journal.
#[derive(Clone, Debug)]
pub struct Exchange {
    /// What was asked.
    pub request: SimRequest,
    /// When the request had been read.
    pub start: Instant,
    /// When the reply was due. It is never later than the client can have seen the reply.
    pub end: Instant,
}

struct Script {
    sites: HashMap<String, (Address, ScriptedSite)>,
    journal: Mutex<ScriptLog>,
}

#[derive(Default)]
struct ScriptLog {
    exchanges: Vec<Exchange>,
    counts: HashMap<(String, String), usize>,
}

impl SimWeb for Script {
    fn addresses(&self) -> u32 {
        self.sites.len().min(MOST_ADDRESSES) as u32
    }

    fn resolve(&self, host: &str) -> Dns {
        self.sites
            .get(host)
            .map_or(Dns::NxDomain, |(own, site)| site.dns.clone().unwrap_or_else(|| Dns::At(vec![*own])))
    }

    fn certificate(&self, host: &str) -> Certificate {
        let site = self.sites.get(host);
        site.map_or(Certificate::Missing, |(_, site)| site.certificate)
    }

    fn answer(&self, mut request: SimRequest) -> Reply {
        let start = Instant::now();
        let mut journal = self.journal.lock();
        let key = (request.host.clone(), request.target.clone());
        let count = journal.counts.entry(key).or_default();
        request.nth = *count;
        *count += 1;
        let reply = match self.sites.get(&request.host) {
            Some((_, site)) => match site.routes.get(&request.target) {
                Some(reply) => reply.clone(),
                None => (site.answer)(&request),
            },
            None => Reply::status(404),
        };
        let end = start + reply.delay();
        journal.exchanges.push(Exchange { request, start, end });
        reply
    }
}

/// A [`SimServer`] for scripted sites. Every other name does not exist.
pub struct Scripted {
    script: Arc<Script>,
    server: SimServer,
}

impl Scripted {
    /// Serves each site under its host name.
    pub fn start(sites: impl IntoIterator<Item = (impl Into<String>, ScriptedSite)>) -> Result<Self> {
        let sites = sites.into_iter().zip(0..);
        let sites = sites.map(|((host, site), n)| (host.into(), (Address::Shared(n), site)));
        let script = Arc::new(Script { sites: sites.collect(), journal: Mutex::default() });
        let server = SimServer::start(script.clone())?;
        Ok(Self { script, server })
    }

    /// Every exchange so far, in order of arrival.
    pub fn journal(&self) -> Vec<Exchange> {
        self.script.journal.lock().exchanges.clone()
    }

    /// One host's exchanges.
    pub fn seen(&self, host: &str) -> Vec<Exchange> {
        let mut journal = self.journal();
        journal.retain(|exchange| exchange.request.host == host);
        journal
    }

    /// The targets that a host was asked for, robots.txt aside.
    pub fn pages(&self, host: &str) -> Vec<String> {
        let targets = self.seen(host).into_iter().map(|seen| seen.request.target);
        targets.filter(|target| target != "/robots.txt").collect()
    }
}

impl Deref for Scripted {
    type Target = SimServer;

    fn deref(&self) -> &SimServer {
        &self.server
    }
}

#[cfg(test)]
mod tests {
    use std::io::{Read, Write};
    use std::net::TcpStream;

    use openssl::ssl::{SslConnector, SslMethod};

    use super::*;
    use crate::sim::PORT;

    fn get(mut stream: impl Read + Write, host: &str) -> String {
        write!(stream, "GET /a HTTP/1.1\r\nHost: {host}:{PORT}\r\nConnection: close\r\n\r\n").unwrap();
        let mut reply = String::new();
        // Over TLS the reply ends without a close_notify, which is an error after the last byte.
        let _ = stream.read_to_string(&mut reply);
        reply
    }

    #[test]
    fn two_webs_serve_one_host_at_once_under_both_schemes() {
        let start = |text| Scripted::start([("a.test", ScriptedSite::always(Reply::ok("text/plain", text)))]).unwrap();
        for (web, text) in &["one", "two"].map(|text| (start(text), text)) {
            let dial = |address| TcpStream::connect((web.ip(address), PORT));
            let mut tls = SslConnector::builder(SslMethod::tls_client()).unwrap();
            tls.set_ca_file(web.ca_file()).unwrap();
            let tls = tls.build();
            assert!(get(dial(Address::Shared(0)).unwrap(), "a.test").ends_with(text));
            for address in [Address::Shared(0), Address::OldTls] {
                assert!(get(tls.connect("a.test", dial(address).unwrap()).unwrap(), "a.test").ends_with(text));
            }
            assert!(dial(Address::Closed).is_err());
            let seen = web.journal().into_iter().map(|seen| (seen.request.secure, seen.request.nth));
            assert_eq!(seen.collect::<Vec<_>>(), [(false, 0), (true, 1), (true, 2)]);
        }
    }
}
