//! One try on the wire, within the timeout and the limits on size.

use std::net::IpAddr;
use std::time::Duration;

use http::HeaderMap;
use http::header::CONTENT_ENCODING;
use tokio::net::TcpStream;

use super::link::Transfer;
use super::memory::BodyBuffer;
use super::request::HttpRequest;
use super::robots;
use super::shared::Client;
use super::watchdog::ClockMark;
use crate::failure::{Failure, Phase};
use crate::response::Response;
use crate::study::rows::Purpose;
use crate::web::fetch::WireError;
use crate::web::fetch::http::{Connection, ResponseHead};

/// What is kept of a body that is not a 200's, and how long it is waited for. The status is the answer.
const OTHER_BODY_BYTES: u64 = 64 << 10;
const OTHER_BODY_TIME: Duration = Duration::from_secs(2);
/// The usual sizes of a server's part of a TLS handshake, and of a response's header.
const HANDSHAKE_BYTES: usize = 4000;
const HEAD_BYTES: usize = 400;

/// A response that has arrived.
pub struct Received<'a> {
    /// All of it but the body.
    pub response: Response,
    pub body: BodyBuffer<'a>,
    /// The connection, if it can serve another request.
    pub connection: Option<Connection>,
}

/// The clock of one try, and what it has measured.
pub struct Wire<'a> {
    client: &'a Client,
    timeout: Duration,
    pub transfer: Transfer,
    pub start: ClockMark,
    pub ip: IpAddr,
    pub connect: Option<Duration>,
    pub tls: Option<Duration>,
    pub first_byte: Option<Duration>,
}

impl<'a> Wire<'a> {
    pub fn start(client: &'a Client, ip: IpAddr, timeout: Duration) -> Self {
        let start = client.watchdog.mark();
        Self { client, timeout, transfer: Transfer::default(), start, ip, connect: None, tls: None, first_byte: None }
    }

    /// The time used so far.
    pub fn used(&self) -> Duration {
        self.client.watchdog.since(self.start)
    }

    /// The time used so far, but for the wait for the server's reply to begin.
    pub fn transfer_time(&self) -> Duration {
        self.used().saturating_sub(self.first_byte.unwrap_or_default())
    }

    /// Runs a step until the time `limit` after the start, and returns its own time too.
    async fn step<T>(
        &self,
        phase: Phase,
        limit: Duration,
        work: impl Future<Output = Result<T, WireError>>,
    ) -> Result<(T, Duration), WireError> {
        let before = self.used();
        let timed_out = || {
            let detail = format!("no complete answer within {}", humantime::format_duration(self.timeout));
            Failure::Timeout.at(phase, detail)
        };
        // Work that is always ready would otherwise never be stopped.
        if before >= limit {
            return Err(timed_out().into());
        }
        let value = self.client.watchdog.within(self.start, limit, work).await.ok_or_else(timed_out)??;
        Ok((value, self.used().saturating_sub(before)))
    }

    fn count_bytes(&mut self, bytes: usize) {
        let age = self.transfer_time();
        self.client.link.received(&mut self.transfer, bytes, age);
    }

    /// Connects to one of the addresses, which becomes `ip`.
    pub async fn dial(&mut self, addresses: &[IpAddr], port: u16) -> Result<TcpStream, WireError> {
        let stagger = (self.timeout / (2 * addresses.len() as u32)).min(Duration::from_secs(1));
        let connecting = self.client.dialer.connect(addresses, port, stagger);
        let ((stream, ip), time) = self.step(Phase::Connect, self.timeout, connecting).await?;
        if ip == self.ip {
            self.client.link.connected(ip, time, self.client.watchdog.lag());
        }
        self.ip = ip;
        self.connect = Some(time);
        Ok(stream)
    }

    /// Makes a new stream ready for HTTP.
    pub async fn open(&mut self, stream: TcpStream, request: HttpRequest<'_>) -> Result<Connection, WireError> {
        if !request.url.is_https() {
            return Connection::new(Box::new(stream)).await;
        }
        // The request follows the handshake's last message, and must not wait for its acknowledgement.
        let _ = stream.set_nodelay(true);
        let issuers = request.host.issuers.lock().clone();
        let handshake = self.client.tls.prepare(request.url.host(), issuers).map_err(WireError::Fatal)?;
        let (stream, time) = self.step(Phase::Tls, self.timeout, handshake.run(stream)).await?;
        self.tls = Some(time);
        self.count_bytes(HANDSHAKE_BYTES);
        Connection::new(Box::new(stream)).await
    }

    /// Sends the request, with `own_headers` in place of the usual ones, and reads the response.
    pub async fn ask(
        &mut self,
        mut connection: Connection,
        request: HttpRequest<'_>,
        own_headers: &HeaderMap,
    ) -> Result<Received<'a>, WireError> {
        let headers = request.headers(&self.client.headers, own_headers);
        let asking = connection.get([request.target, request.url.target()], headers);
        let (mut head, time) = self.step(Phase::Request, self.timeout, asking).await?;
        self.first_byte = Some(time);
        self.transfer = Transfer::default();
        self.count_bytes(HEAD_BYTES);
        let mut body = BodyBuffer::new(&self.client.memory);
        let is_whole = match head.status {
            200..=299 if request.purpose == Purpose::Robots => {
                self.read(&mut connection, &mut head, &mut body, robots::MAX_BYTES, self.timeout).await?
            }
            200 => self.read_document(&mut connection, &mut head, &mut body).await.map(|()| true)?,
            _ => {
                let limit = self.timeout.min(self.used() + OTHER_BODY_TIME);
                self.read(&mut connection, &mut head, &mut body, OTHER_BODY_BYTES, limit).await.unwrap_or(false)
            }
        };
        let response = Response { status: head.status, headers: head.headers, body: Vec::new(), truncated: !is_whole };
        Ok(Received { response, body, connection: (is_whole && connection.is_open()).then_some(connection) })
    }

    async fn read_document(
        &mut self,
        connection: &mut Connection,
        head: &mut ResponseHead,
        body: &mut BodyBuffer<'_>,
    ) -> Result<(), WireError> {
        let max_body = self.client.settings.max_body;
        // The limit is on decoded bytes, and a coding can add a little.
        let most =
            if head.headers.contains_key(CONTENT_ENCODING) { max_body + max_body / 100 + 1024 } else { max_body };
        if head.announced().is_none_or(|size| size < most)
            && self.read(connection, head, body, most, self.timeout).await?
        {
            return Ok(());
        }
        Err(Failure::TooLarge.at(Phase::Body, format!("the body reaches {max_body} bytes")).into())
    }

    /// Reads a body until the time `limit`, and tells whether it ended below `most` bytes.
    async fn read(
        &mut self,
        connection: &mut Connection,
        head: &mut ResponseHead,
        body: &mut BodyBuffer<'_>,
        most: u64,
        limit: Duration,
    ) -> Result<bool, WireError> {
        while let (Some(piece), _) = self.step(Phase::Body, limit, connection.read(head)).await? {
            self.count_bytes(piece.len());
            let room = most as usize - body.length();
            body.push(&piece[..piece.len().min(room)]).map_err(|error| {
                let what = format!("cannot write temporary data in {}", self.client.memory.folder().display());
                match WireError::is_shortage(&error) {
                    true => WireError::Shortage(format!("{what}: {error}")),
                    false => WireError::Fatal(anyhow::Error::from(error).context(what)),
                }
            })?;
            if piece.len() >= room {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
