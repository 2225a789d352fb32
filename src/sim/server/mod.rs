//! DNS, HTTP and TLS servers on a block of loopback addresses that one [`SimServer`] has to itself.

mod block;
mod dns;
mod exchange;
mod rate_limit;
mod state;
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

use super::web::{Address, PORT, SimWeb};
use crate::io::output::Scratch;
use block::AddressBlock;
use state::ServerState;

/// The running servers, on threads of their own. Dropping it stops them.
pub struct SimServer {
    state: Arc<ServerState>,
    dns: SocketAddr,
    folder: Scratch,
    _runtime: Runtime,
}

impl SimServer {
    /// Claims a block of loopback addresses, makes a certificate authority, and starts serving.
    pub fn start(web: Arc<dyn SimWeb>) -> Result<Self> {
        // Each address and connection is a file. Where the limit cannot rise, a bind says so.
        let mut files = getrlimit(Resource::Nofile);
        files.current = files.maximum;
        let _ = setrlimit(Resource::Nofile, files);

        let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("simulated-web").enable_all().build()?;
        let entered = runtime.enter();
        let (block, listeners) = AddressBlock::claim(web.addresses())?;
        let authority = Arc::new(tls::Authority::new()?);
        let modern = tls::context(&authority, &web, tls::Age::Modern)?;
        let old = tls::context(&authority, &web, tls::Age::Old)?;
        let state = Arc::new(ServerState {
            web,
            block,
            dns_is_up: AtomicBool::new(true),
            waiting: AtomicUsize::new(0),
            trespasses: AtomicUsize::new(0),
        });
        for (address, listener) in listeners {
            let tls = if address == Address::OldTls { &old } else { &modern };
            runtime.spawn(exchange::accept(listener, address, tls.clone(), state.clone()));
        }
        let dns = SocketAddr::from((block.ip(Address::Shared(0)), PORT));
        let socket = dns::bind(dns).with_context(|| format!("cannot serve DNS on {dns}"))?;
        runtime.spawn(dns::serve(socket, state.clone()));
        drop(entered);

        let server = Self { state, dns, folder: Scratch::inside(&std::env::temp_dir())?, _runtime: runtime };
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
        self.state.block.allowed().into()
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
        self.state.block.ip(address)
    }

    /// Makes the name server ignore every query, or answer again.
    pub fn set_dns_up(&self, up: bool) {
        self.state.dns_is_up.store(up, Relaxed);
    }

    /// How many clients are waiting for a delayed reply.
    pub fn waiting(&self) -> usize {
        self.state.waiting.load(Relaxed)
    }

    /// How often [`Address::Private`] was dialled.
    pub fn trespasses(&self) -> usize {
        self.state.trespasses.load(Relaxed)
    }
}
