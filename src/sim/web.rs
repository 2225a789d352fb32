//! What a simulated web must tell its servers, and the terms in which it does so.

use super::reply::Reply;

/// The port of every simulated host. It takes both HTTP and TLS, so that an IRI's http and https
/// twins differ only in their scheme, as they do on ports 80 and 443.
pub const PORT: u16 = 28080;

/// `http://HOST:PORT/PATH`, for a host of the simulated web.
pub fn http(host: &str, path: &str) -> String {
    format!("http://{host}:{PORT}{path}")
}

/// `https://HOST:PORT/PATH`, for a host of the simulated web.
pub fn https(host: &str, path: &str) -> String {
    format!("https://{host}:{PORT}{path}")
}

/// What a [`SimServer`](super::SimServer) serves.
pub trait SimWeb: Send + Sync + 'static {
    /// How many addresses its hosts share.
    fn addresses(&self) -> u32;
    /// The name server's answer for a lower-case name with no final dot.
    fn resolve(&self, host: &str) -> Dns;
    /// What the host shows in a TLS handshake.
    fn certificate(&self, host: &str) -> Certificate;
    /// What the host does with a request.
    fn answer(&self, request: SimRequest) -> Reply;
    /// How many requests an address takes in any one second. It answers the others with a 429.
    fn rate_limit(&self, _address: Address) -> Option<usize> {
        None
    }
}

/// Where a host lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Address {
    /// An ordinary server. The number is taken modulo the number of addresses.
    Shared(u32),
    /// A server that knows only TLS 1.2 with a CBC cipher.
    OldTls,
    /// Nothing listens here.
    Closed,
    /// An ordinary server outside `--allow-net`, which no crawler may dial.
    Private,
}

/// The name server's answer for a name.
#[derive(Clone, Debug)]
pub enum Dns {
    /// Its IPv4 addresses, in order. With none, the name exists but has no address.
    At(Vec<Address>),
    /// No such name.
    NxDomain,
    /// Its zone's servers are broken.
    ServFail,
    /// The name server declines to look it up.
    Refused,
    /// No answer comes.
    Silent,
}

/// What a host shows in a TLS handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Certificate {
    /// One that the authority signed for its name.
    Good,
    /// One that ran out last month.
    Expired,
    /// One for another name.
    WrongName,
    /// One that it signed itself.
    SelfSigned,
    /// None: it ends the handshake with an alert.
    Missing,
}

/// An HTTP request, as the server saw it.
#[derive(Clone, Debug)]
pub struct SimRequest {
    /// The Host header, in lower case and without its port.
    pub host: String,
    /// The path and query, as sent.
    pub target: String,
    /// Whether it came over TLS.
    pub secure: bool,
    /// How many requests for this host and target came before it. Only scripted sites count them.
    pub nth: usize,
    pub(super) head: String,
}

impl SimRequest {
    /// The value of a header.
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(':'));
        let (_, value) = fields.find(|(field, _)| field.eq_ignore_ascii_case(name))?;
        Some(value.trim())
    }
}
