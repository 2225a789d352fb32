//! DNS, HTTP and TLS servers on a block of loopback addresses that one [`Server`] has to itself.

mod block;
mod dns;
mod exchange;
mod tls;

use std::fs;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use ipnet::IpNet;
use rustix::process::{Resource, getrlimit, setrlimit};
use tokio::runtime::Runtime;

use super::Reply;
use crate::io::output::Scratch;
pub use block::Address;
use block::Block;
pub use dns::Dns;
pub use tls::Certificate;

/// The port of every simulated host. It takes both HTTP and TLS, so that an IRI's http and https
/// twins differ only in their scheme, as they do on ports 80 and 443.
pub const PORT: u16 = 28080;

/// What a [`Server`] serves.
pub trait Web: Send + Sync + 'static {
    /// How many addresses its hosts share.
    fn addresses(&self) -> u32;
    /// The name server's answer for a lower-case name with no final dot.
    fn resolve(&self, host: &str) -> Dns;
    /// What the host shows in a TLS handshake.
    fn certificate(&self, host: &str) -> Certificate;
    /// What the host does with a request.
    fn answer(&self, request: Request) -> Reply;
}

/// An HTTP request, as the server saw it.
#[derive(Clone, Debug)]
pub struct Request {
    /// The Host header, in lower case and without its port.
    pub host: String,
    /// The path and query, as sent.
    pub target: String,
    /// Whether it came over TLS.
    pub secure: bool,
    /// How many requests for this host and target came before it. Only scripted sites count them.
    pub nth: usize,
    head: String,
}

impl Request {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(field, _)| field.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }
}

/// What the servers' tasks share.
struct Shared {
    web: Arc<dyn Web>,
    block: Block,
    dns_is_up: AtomicBool,
    waiting: AtomicUsize,
    trespasses: AtomicUsize,
}

/// The running servers, on threads of their own. Dropping it stops them.
pub struct Server {
    shared: Arc<Shared>,
    dns: SocketAddr,
    folder: Scratch,
    _runtime: Runtime,
}

impl Server {
    /// Claims a block of loopback addresses, makes a certificate authority, and starts serving.
    pub fn start(web: Arc<dyn Web>) -> Result<Self> {
        // Each address and connection is a file. Where the limit cannot rise, a bind says so.
        let mut files = getrlimit(Resource::Nofile);
        files.current = files.maximum;
        let _ = setrlimit(Resource::Nofile, files);

        let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("simulated-web").enable_all().build()?;
        let entered = runtime.enter();
        let (block, listeners) = Block::claim(web.addresses())?;
        let authority = Arc::new(tls::Authority::new()?);
        let modern = tls::context(&authority, &web, tls::Age::Modern)?;
        let old = tls::context(&authority, &web, tls::Age::Old)?;
        let shared = Arc::new(Shared {
            web,
            block,
            dns_is_up: AtomicBool::new(true),
            waiting: AtomicUsize::new(0),
            trespasses: AtomicUsize::new(0),
        });
        for (address, listener) in listeners {
            let tls = if address == Address::OldTls { &old } else { &modern };
            runtime.spawn(exchange::accept(listener, address, tls.clone(), shared.clone()));
        }
        let dns = SocketAddr::from((block.ip(Address::Shared(0)), PORT));
        let socket = dns::bind(dns).with_context(|| format!("cannot serve DNS on {dns}"))?;
        runtime.spawn(dns::serve(socket, shared.clone()));
        drop(entered);

        let server = Self { shared, dns, folder: Scratch::inside(&std::env::temp_dir())?, _runtime: runtime };
        fs::write(server.ca_file(), authority.pem()?)?;
        Ok(server)
    }

    /// The value for `--dns`.
    pub fn dns(&self) -> SocketAddr {
        self.dns
    }

    /// The value for `--ca-file`.
    pub fn ca_file(&self) -> PathBuf {
        self.folder().join("ca.pem")
    }

    /// The value for `--allow-net`. It covers every address but [`Address::Private`].
    pub fn allow_net(&self) -> IpNet {
        self.shared.block.allowed().into()
    }

    /// `--dns`, `--ca-file` and `--allow-net`, each with its value.
    pub fn flags(&self) -> [String; 6] {
        [
            "--dns".to_owned(),
            self.dns().to_string(),
            "--ca-file".to_owned(),
            self.ca_file().display().to_string(),
            "--allow-net".to_owned(),
            self.allow_net().to_string(),
        ]
    }

    /// A scratch folder that lasts as long as the server.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// Where an address lies in this server's block.
    pub fn ip(&self, address: Address) -> Ipv4Addr {
        self.shared.block.ip(address)
    }

    /// Makes the name server ignore every query, or answer again.
    pub fn set_dns_up(&self, up: bool) {
        self.shared.dns_is_up.store(up, Relaxed);
    }

    /// How many clients are waiting for a delayed reply.
    pub fn waiting(&self) -> usize {
        self.shared.waiting.load(Relaxed)
    }

    /// How often [`Address::Private`] was dialled.
    pub fn trespasses(&self) -> usize {
        self.shared.trespasses.load(Relaxed)
    }
}
