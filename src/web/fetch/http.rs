//! HTTP/1 on an open connection, as lenient as browsers are.

use std::error::Error;
use std::io;
use std::pin::Pin;
use std::task::Poll;

use bytes::Bytes;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Empty};
use hyper::body::{Body, Incoming};
use hyper::client::conn::http1;
use hyper_util::rt::TokioIo;

use super::error::WireError;
use super::lenient::{LenientHttpStream, MAX_HEAD_BYTES, Transport};
use crate::failure::{Failure, Phase};

const MAX_HEADERS: usize = 1000;

type Driver = http1::Connection<TokioIo<LenientHttpStream>, Empty<Bytes>>;

/// A connection. It has no task of its own, so dropping it closes the socket at once.
pub struct Connection {
    sender: http1::SendRequest<Empty<Bytes>>,
    driver: Option<Box<Driver>>,
}

/// A response whose body is still to be read.
pub struct ResponseHead {
    pub status: u16,
    pub headers: HeaderMap,
    body: Incoming,
}

impl ResponseHead {
    /// The size that the server announced for the rest of the body.
    pub fn announced(&self) -> Option<u64> {
        self.body.size_hint().exact()
    }
}

impl Connection {
    /// Speaks HTTP/1 over a stream.
    pub async fn new(stream: Box<dyn Transport>) -> Result<Self, WireError> {
        let handshake = http1::Builder::new()
            .title_case_headers(true)
            .allow_spaces_after_header_name_in_responses(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .max_headers(MAX_HEADERS)
            .max_buf_size(MAX_HEAD_BYTES)
            .handshake(TokioIo::new(LenientHttpStream::new(stream)));
        let (sender, driver) = handshake.await.map_err(|error| blame(&error, Phase::Request))?;
        Ok(Self { sender, driver: Some(Box::new(driver)) })
    }

    /// Whether another request may follow, once the last body was read to its end.
    pub fn is_open(&self) -> bool {
        self.driver.is_some()
    }

    /// Sends a GET for the first spelling of a target that a request line can hold, and reads the response's header.
    pub async fn get(&mut self, spellings: [&str; 2], headers: HeaderMap) -> Result<ResponseHead, WireError> {
        let mut request = Request::new(Empty::new());
        let target = spellings.into_iter().find_map(|target| http::uri::PathAndQuery::try_from(target).ok());
        let unsendable = || Failure::InvalidRedirect.at(Phase::Redirect, "no request line can hold the URL");
        *request.uri_mut() = target.ok_or_else(unsendable)?.into();
        *request.headers_mut() = headers;
        let sender = &mut self.sender;
        let exchange = async {
            sender.ready().await?;
            sender.send_request(request).await
        };
        let (head, body) =
            drive(&mut self.driver, exchange).await.map_err(|error| blame(&error, Phase::Request))?.into_parts();
        Ok(ResponseHead { status: head.status.as_u16(), headers: head.headers, body })
    }

    /// The next piece of a body; none at its end.
    pub async fn read(&mut self, head: &mut ResponseHead) -> Result<Option<Bytes>, WireError> {
        let frame =
            drive(&mut self.driver, head.body.frame()).await.transpose().map_err(|error| blame(&error, Phase::Body))?;
        Ok(frame.map(|frame| frame.into_data().unwrap_or_default()))
    }
}

/// Runs the connection while `work` waits for it. An error of the connection reaches `work` too.
async fn drive<T>(driver: &mut Option<Box<Driver>>, work: impl Future<Output = T>) -> T {
    let mut work = std::pin::pin!(work);
    // `work` is polled again right after the connection. Otherwise each piece of a body would wait for a whole round
    // of the event loop, and a large body would time out whenever that is busy.
    std::future::poll_fn(|context| {
        if let Poll::Ready(result) = work.as_mut().poll(context) {
            return Poll::Ready(result);
        }
        if driver.as_mut().is_some_and(|running| Pin::new(running.as_mut()).poll(context).is_ready()) {
            *driver = None;
        }
        work.as_mut().poll(context)
    })
    .await
}

fn blame(error: &hyper::Error, phase: Phase) -> WireError {
    let cause = std::iter::successors(error.source(), |&cause| cause.source())
        .find_map(|cause| cause.downcast_ref::<io::Error>());
    if let Some(shortage) = cause.and_then(WireError::shortage) {
        return shortage;
    }
    let failure = match cause.map(io::Error::kind) {
        _ if error.is_parse() => Failure::HttpMalformed,
        // How hyper reports broken chunks.
        Some(io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput) => Failure::HttpMalformed,
        Some(io::ErrorKind::TimedOut) => Failure::Timeout,
        _ => Failure::ConnectionClosed,
    };
    failure.at(phase, cause.map_or_else(|| error.to_string(), io::Error::to_string)).into()
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use super::*;

    #[tokio::test]
    async fn a_body_that_has_arrived_is_read_without_waiting_for_the_event_loop() {
        const LENGTH: usize = 500_000;
        let (ours, mut theirs) = tokio::io::duplex(2 * LENGTH);
        let server = tokio::spawn(async move {
            theirs.read_exact(&mut [0; "GET / HTTP/1.1\r\n\r\n".len()]).await.unwrap();
            let reply = format!("HTTP/1.1 200 OK\r\nContent-Length: {LENGTH}\r\n\r\n{}", "x".repeat(LENGTH));
            theirs.write_all(reply.as_bytes()).await.unwrap();
            theirs
        });
        let mut connection = Connection::new(Box::new(ours)).await.unwrap();
        let mut head = connection.get(["/"; 2], HeaderMap::new()).await.unwrap();
        let _open = server.await.unwrap();
        let mut length = 0;
        while let Some(piece) = connection.read(&mut head).now_or_never().expect("the read had to wait").unwrap() {
            length += piece.len();
        }
        assert_eq!(length, LENGTH);
    }
}
