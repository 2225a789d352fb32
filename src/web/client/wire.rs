//! One try on the wire, within the timeout and the limits on size.

use std::net::IpAddr;
use std::time::{Duration, Instant};

use http::HeaderMap;
use http::header::CONTENT_ENCODING;

use super::Client;
use super::hosts::{self, Idle};
use super::robots;
use super::watch::Mark;
use crate::failure::{Failure, Phase};
use crate::iri::Iri;
use crate::response::Response;
use crate::web::fetch::Trouble;
use crate::web::fetch::http::{Connection, Head, Stream};
use crate::web::fetch::tls::Handshake;

/// What is kept of a body that is not a 200's, and how long it is waited for. The status is the answer.
const OTHER_BODY_BYTES: u64 = 64 << 10;
const OTHER_BODY_TIME: Duration = Duration::from_secs(2);

/// The clock of one try, and what it has measured.
pub struct Wire<'a> {
    client: &'a Client,
    mark: Mark,
    /// Time used before `mark`.
    earlier: Duration,
    pub ip: IpAddr,
    pub connect: Option<Duration>,
    pub tls: Option<Duration>,
    pub first_byte: Option<Duration>,
}

impl<'a> Wire<'a> {
    pub fn start(client: &'a Client, ip: IpAddr) -> Self {
        Self {
            client,
            mark: client.watch.mark(),
            earlier: Duration::ZERO,
            ip,
            connect: None,
            tls: None,
            first_byte: None,
        }
    }

    /// The time used so far.
    pub fn used(&self) -> Duration {
        self.earlier + self.client.watch.since(self.mark)
    }

    /// Waits in a queue of ours, with the clock stopped.
    pub async fn untimed<T>(&mut self, wait: impl Future<Output = T>) -> T {
        self.earlier = self.used();
        let value = wait.await;
        self.mark = self.client.watch.mark();
        value
    }

    /// Runs a step in what is left of the timeout, and returns its own time too.
    async fn step<T>(
        &self,
        phase: Phase,
        work: impl Future<Output = Result<T, Trouble>>,
    ) -> Result<(T, Duration), Trouble> {
        let (timeout, before) = (self.client.settings.timeout, self.used());
        let value = self.client.watch.within(self.mark, timeout.saturating_sub(self.earlier), work).await;
        let value = value.ok_or_else(|| {
            Failure::Timeout.at(phase, format!("no complete answer within {}", humantime::format_duration(timeout)))
        })??;
        Ok((value, self.used().saturating_sub(before)))
    }

    /// Connects to one of the addresses, which becomes `ip`.
    pub async fn dial(&mut self, addresses: &[IpAddr], port: u16) -> Result<tokio::net::TcpStream, Trouble> {
        let stagger = (self.client.settings.timeout / (2 * addresses.len() as u32)).min(Duration::from_secs(1));
        let ((stream, ip), time) =
            self.step(Phase::Connect, self.client.dialer.connect(addresses, port, stagger)).await?;
        (self.ip, self.connect) = (ip, Some(time));
        Ok(stream)
    }

    /// Makes a new stream ready for HTTP.
    pub async fn open(
        &mut self,
        stream: tokio::net::TcpStream,
        handshake: Option<Handshake>,
    ) -> Result<Connection, Trouble> {
        // The request follows the handshake's last message, and must not wait for its acknowledgement.
        let _ = stream.set_nodelay(true);
        let Some(handshake) = handshake else { return Connection::new(Box::new(stream)).await };
        let (stream, time) =
            self.step(Phase::Tls, async { Ok(Box::new(handshake.run(stream).await?) as Box<dyn Stream>) }).await?;
        self.tls = Some(time);
        Connection::new(stream).await
    }

    /// Sends the request and reads the response. A connection that can serve another is handed back.
    pub async fn ask(
        &mut self,
        mut connection: Connection,
        url: &Iri,
        headers: HeaderMap,
        is_robots: bool,
    ) -> Result<(Response, Option<Idle>), Trouble> {
        let (mut head, time) = self.step(Phase::Request, connection.get(url.target(), headers)).await?;
        self.first_byte = Some(time);
        let mut body = Vec::new();
        let whole = match head.status {
            200..=299 if is_robots => {
                self.step(Phase::Body, self.read(&mut connection, &mut head, &mut body, robots::MAX_BYTES)).await?.0
            }
            200 => self.read_document(&mut connection, &mut head, &mut body).await.map(|()| true)?,
            _ => {
                let read = self.step(Phase::Body, self.read(&mut connection, &mut head, &mut body, OTHER_BODY_BYTES));
                matches!(tokio::time::timeout(OTHER_BODY_TIME, read).await, Ok(Ok((true, _))))
            }
        };
        let descriptor =
            (whole && connection.is_open()).then(|| self.client.spare.clone().try_acquire_owned().ok()).flatten();
        let idle = descriptor.map(|_descriptor| Idle {
            connection,
            origin: hosts::origin(url),
            ip: self.ip,
            since: Instant::now(),
            _descriptor,
        });
        Ok((Response { status: head.status, headers: head.headers, body, truncated: !whole }, idle))
    }

    async fn read_document(
        &self,
        connection: &mut Connection,
        head: &mut Head,
        body: &mut Vec<u8>,
    ) -> Result<(), Trouble> {
        let max_body = self.client.settings.max_body;
        // The limit is on decoded bytes, and a coding can add a little.
        let limit =
            if head.headers.contains_key(CONTENT_ENCODING) { max_body + max_body / 100 + 1024 } else { max_body };
        let fits = head.announced().is_none_or(|size| size < limit)
            && self.step(Phase::Body, self.read(connection, head, body, limit)).await?.0;
        if fits {
            Ok(())
        } else {
            Err(Failure::TooLarge.at(Phase::Body, format!("the body reaches {max_body} bytes")).into())
        }
    }

    /// Reads a body, and tells whether it ended below the limit.
    async fn read(
        &self,
        connection: &mut Connection,
        head: &mut Head,
        body: &mut Vec<u8>,
        limit: u64,
    ) -> Result<bool, Trouble> {
        let mut weight = self.client.working.hold(0);
        while let Some(piece) = connection.read(head).await? {
            weight.add(piece.len());
            body.extend_from_slice(&piece);
            if body.len() as u64 >= limit {
                body.truncate(limit as usize);
                return Ok(false);
            }
        }
        Ok(true)
    }
}
