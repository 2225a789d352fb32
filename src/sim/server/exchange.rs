//! Accepts connections, reads requests and acts out replies.

use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use openssl::ssl::{Ssl, SslContext};
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_openssl::SslStream;

use super::rate_limit::AddressRateLimit;
use super::state::ServerState;
use crate::sim::reply::{Reply, ReplyAction};
use crate::sim::web::{Address, SimRequest};

/// The first byte of a TLS handshake, with which no HTTP method starts.
const TLS_HANDSHAKE: u8 = 22;
const LONGEST_HEAD: usize = 1 << 20;

trait ClientStream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> ClientStream for T {}

/// The server at one address.
struct AddressServer {
    tls: SslContext,
    rate_limit: Option<AddressRateLimit>,
    state: Arc<ServerState>,
}

enum ConnectionEnd {
    Close,
    Reset,
}

pub(super) async fn accept(listener: TcpListener, address: Address, tls: SslContext, state: Arc<ServerState>) {
    let rate_limit = state.web.rate_limit(address).map(AddressRateLimit::new);
    let endpoint = Arc::new(AddressServer { tls, rate_limit, state });
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            // Out of files: the connection stays in the backlog until another one closes.
            sleep(Duration::from_millis(20)).await;
            continue;
        };
        if address == Address::Private {
            endpoint.state.trespasses.fetch_add(1, Relaxed);
        }
        // An error means that the client left or spoke no HTTP, and ends only this connection.
        tokio::spawn(connection(socket, endpoint.clone()));
    }
}

async fn connection(mut socket: TcpStream, endpoint: Arc<AddressServer>) -> Result<()> {
    socket.set_nodelay(true)?;
    let mut first = [0];
    socket.peek(&mut first).await?;
    let ending = if first == [TLS_HANDSHAKE] {
        let mut stream = SslStream::new(Ssl::new(&endpoint.tls)?, &mut socket)?;
        Pin::new(&mut stream).accept().await?;
        converse(&mut stream, true, &endpoint).await?
    } else {
        converse(&mut socket, false, &endpoint).await?
    };
    if let ConnectionEnd::Reset = ending {
        SockRef::from(&socket).set_linger(Some(Duration::ZERO))?;
    }
    Ok(())
}

async fn converse(stream: &mut dyn ClientStream, secure: bool, endpoint: &AddressServer) -> Result<ConnectionEnd> {
    let state = &endpoint.state;
    while let Some(request) = read_request(stream, secure).await? {
        let connection = request.header("connection");
        let is_last = connection.is_some_and(|value| value.eq_ignore_ascii_case("close"));
        let reply = match &endpoint.rate_limit {
            Some(limit) if !limit.admits(Instant::now()) => Reply::new(429, &[("Retry-After", "1")], ""),
            _ => state.web.answer(request),
        };
        for step in reply.steps {
            match step {
                ReplyAction::Send(bytes) => stream.write_all(&bytes).await?,
                ReplyAction::Wait(delay) => {
                    state.waiting.fetch_add(1, Relaxed);
                    let client_left = timeout(delay, stream.read(&mut [0])).await.is_ok();
                    state.waiting.fetch_sub(1, Relaxed);
                    if client_left {
                        return Ok(ConnectionEnd::Close);
                    }
                }
                ReplyAction::Repeat(bytes, pause) => loop {
                    stream.write_all(&bytes).await?;
                    sleep(pause).await;
                },
                ReplyAction::Close => return Ok(ConnectionEnd::Close),
                ReplyAction::Reset => return Ok(ConnectionEnd::Reset),
            }
        }
        if is_last {
            break;
        }
    }
    Ok(ConnectionEnd::Close)
}

async fn read_request(stream: &mut dyn ClientStream, secure: bool) -> Result<Option<SimRequest>> {
    let mut head = Vec::with_capacity(512);
    while !head.ends_with(b"\r\n\r\n") {
        ensure!(head.len() < LONGEST_HEAD, "the request is too long");
        if stream.read_buf(&mut head).await? == 0 {
            return Ok(None);
        }
    }
    let head = String::from_utf8(head)?;
    let target = head.split(' ').nth(1).context("no request target")?;
    let mut request = SimRequest { host: String::new(), target: target.to_owned(), secure, nth: 0, head };
    let authority = request.header("host").context("no Host header")?;
    let host = authority.rsplit_once(':').map_or(authority, |(host, _)| host);
    request.host = host.to_ascii_lowercase();
    Ok(Some(request))
}
