//! One DNS query, with the answer exactly as the name servers gave it.
//!
//! hickory's own resolver repeats queries and hides REFUSED, so only its message format is used.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::{Context, Result};
use hickory_resolver::Hosts;
use hickory_resolver::proto::op::{Message, MessageType, Query, ResponseCode};
use hickory_resolver::proto::rr::{Name, RecordType};
use hickory_resolver::system_conf::read_system_conf;
use itertools::Itertools;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpStream, UdpSocket};

use super::error::WireError;

const PORT: u16 = 53;
/// A query without EDNS gets at most 512 bytes from a sound server.
const MAX_DATAGRAM: usize = 1500;

/// An IP version.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Family {
    V4,
    V6,
}

/// A query for a host's addresses of one family.
pub struct DnsQuery(Query);

impl DnsQuery {
    /// None if DNS cannot hold the name, as with an empty label or one of 64 bytes.
    pub fn new(host: &str, family: Family) -> Option<Self> {
        // The labels are raw, since hickory's parser of names refuses underscores.
        let name = Name::from_labels(host.split('.').map(str::as_bytes)).ok()?;
        Some(Self(Query::query(name, if family == Family::V4 { RecordType::A } else { RecordType::AAAA })))
    }
}

/// What came of a query.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum DnsAnswer {
    Addresses(Vec<IpAddr>),
    NxDomain,
    /// The name exists, and has no address of the family.
    NoData,
    /// SERVFAIL or another error code.
    Error(ResponseCode),
    /// Every server that could be reached declined.
    Refused,
    Silence,
    /// This machine had no socket to spare.
    Shortage(String),
}

impl DnsAnswer {
    /// Whether it settles the question.
    pub fn is_definite(&self) -> bool {
        matches!(self, Self::Addresses(_) | Self::NxDomain | Self::NoData)
    }
}

/// A stub resolver. It keeps no cache, and tries no search domains.
pub struct Resolver {
    servers: Vec<SocketAddr>,
    /// The index of the server that last gave a definite answer.
    preferred: AtomicUsize,
    hosts_file: Hosts,
}

impl Resolver {
    /// A resolver that asks the given server, or else `/etc/hosts` and the system's servers.
    pub fn new(server: Option<SocketAddr>) -> Result<Self> {
        let Some(server) = server else {
            let (config, _) = read_system_conf()
                .context("cannot read the system's name servers from /etc/resolv.conf; name one with --dns")?;
            let servers = config.name_servers().iter().map(|server| SocketAddr::new(server.ip, PORT)).unique();
            return Ok(Self::with(servers.collect(), Hosts::from_system().unwrap_or_default()));
        };
        Ok(Self::with(vec![server], Hosts::default()))
    }

    fn with(servers: Vec<SocketAddr>, hosts_file: Hosts) -> Self {
        Self { servers, preferred: AtomicUsize::new(0), hosts_file }
    }

    pub fn servers(&self) -> &[SocketAddr] {
        &self.servers
    }

    /// The addresses that `/etc/hosts` gives.
    pub fn in_hosts_file(&self, query: &DnsQuery) -> Option<Vec<IpAddr>> {
        let found = self.hosts_file.lookup_static_host(&query.0)?;
        let addresses: Vec<_> = found.answers().iter().filter_map(|record| record.data.ip_addr()).collect();
        (!addresses.is_empty()).then_some(addresses)
    }

    /// Asks the server `skip` places after the preferred one, and the next if it refuses or is down.
    /// The caller sets the time limit.
    pub async fn ask(&self, query: &DnsQuery, skip: usize) -> DnsAnswer {
        let first = self.preferred.load(Relaxed) + skip;
        let mut without_answer = DnsAnswer::Silence;
        for index in (first..first + self.servers.len()).map(|index| index % self.servers.len()) {
            match ask_server(self.servers[index], &query.0).await {
                Ok(DnsAnswer::Refused) => without_answer = DnsAnswer::Refused,
                Ok(answer) => {
                    if answer.is_definite() {
                        self.preferred.store(index, Relaxed);
                    }
                    return answer;
                }
                Err(error) if WireError::is_shortage(&error) && error.kind() != io::ErrorKind::AddrNotAvailable => {
                    return DnsAnswer::Shortage(error.to_string());
                }
                Err(_) => {}
            }
        }
        without_answer
    }
}

async fn ask_server(server: SocketAddr, query: &Query) -> io::Result<DnsAnswer> {
    let mut request = Message::query();
    request.metadata.recursion_desired = true;
    request.add_query(query.clone());
    // Only a name that is too long cannot be written, and no such name exists.
    let Ok(bytes) = request.to_vec() else { return Ok(DnsAnswer::NxDomain) };
    let read = |bytes: &[u8]| {
        Message::from_vec(bytes).ok().filter(|reply| {
            reply.metadata.id == request.metadata.id
                && reply.metadata.message_type == MessageType::Response
                && (reply.queries.is_empty() || reply.queries == request.queries)
        })
    };

    // A socket for each query gives it a random port, and lets the kernel report a server that is down.
    let any: IpAddr = if server.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind(SocketAddr::new(any, 0)).await?;
    socket.connect(server).await?;
    socket.send(&bytes).await?;
    let mut buffer = vec![0; MAX_DATAGRAM];
    let reply = loop {
        let length = socket.recv(&mut buffer).await?;
        if let Some(reply) = read(&buffer[..length]) {
            break reply;
        }
    };
    match interpret(&reply) {
        DnsAnswer::NoData if reply.metadata.truncation => {
            drop(socket);
            let reply = read(&ask_over_tcp(server, &bytes).await?);
            Ok(reply.as_ref().map_or(DnsAnswer::Silence, interpret))
        }
        answer => Ok(answer),
    }
}

async fn ask_over_tcp(server: SocketAddr, request: &[u8]) -> io::Result<Vec<u8>> {
    let mut stream = TcpStream::connect(server).await?;
    stream.write_all(&[&(request.len() as u16).to_be_bytes(), request].concat()).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await.map(|_| reply)
}

fn interpret(reply: &Message) -> DnsAnswer {
    let addresses: Vec<_> = reply.answers.iter().filter_map(|record| record.data.ip_addr()).collect();
    match reply.metadata.response_code {
        ResponseCode::NoError if !addresses.is_empty() => DnsAnswer::Addresses(addresses),
        // A server that does not recurse answers with a referral, which says nothing about the name.
        ResponseCode::NoError if !reply.metadata.recursion_available && !reply.metadata.authoritative => {
            DnsAnswer::Refused
        }
        ResponseCode::NoError => DnsAnswer::NoData,
        ResponseCode::NXDomain => DnsAnswer::NxDomain,
        ResponseCode::Refused => DnsAnswer::Refused,
        code => DnsAnswer::Error(code),
    }
}

#[cfg(test)]
mod tests {
    use hickory_resolver::proto::op::OpCode;

    use super::*;

    /// A server that answers every query with one code.
    async fn server(code: ResponseCode) -> SocketAddr {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let address = socket.local_addr().unwrap();
        tokio::spawn(async move {
            let mut buffer = [0; 512];
            while let Ok((length, client)) = socket.recv_from(&mut buffer).await {
                let query = Message::from_vec(&buffer[..length]).unwrap();
                let reply = Message::error_msg(query.metadata.id, OpCode::Query, code);
                socket.send_to(&reply.to_vec().unwrap(), client).await.unwrap();
            }
        });
        address
    }

    #[tokio::test]
    async fn a_server_that_refuses_or_is_down_is_passed_over() {
        let refusing = server(ResponseCode::Refused).await;
        let sound = server(ResponseCode::NXDomain).await;
        let down = UdpSocket::bind("127.0.0.1:0").await.unwrap().local_addr().unwrap();
        let query = DnsQuery::new("a_b.test", Family::V4).unwrap();
        let resolver = Resolver::with(vec![down, refusing, sound], Hosts::default());
        assert_eq!(resolver.ask(&query, 0).await, DnsAnswer::NxDomain);
        assert_eq!(resolver.preferred.load(Relaxed), 2);
        assert_eq!(Resolver::with(vec![down, refusing], Hosts::default()).ask(&query, 0).await, DnsAnswer::Refused);
    }
}
