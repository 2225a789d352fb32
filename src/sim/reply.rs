//! What a simulated server does with a request: raw bytes, delays, and how the connection ends.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;

/// A server's actions, in order. Unless they end it, the connection then takes another request.
#[derive(Clone, Debug, Default)]
pub struct Reply {
    pub(super) steps: Vec<ReplyAction>,
}

#[derive(Clone, Debug)]
pub(super) enum ReplyAction {
    Send(Bytes),
    Wait(Duration),
    Repeat(Bytes, Duration),
    Close,
    Reset,
}

impl Reply {
    /// A well-formed response. Content-Length is added.
    pub fn new(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Self {
        let body = body.as_ref();
        let reason = StatusCode::from_u16(status).ok();
        let reason = reason.and_then(|code| code.canonical_reason());
        let mut head = format!("HTTP/1.1 {status} {}\r\n", reason.unwrap_or("Unknown"));
        for (name, value) in headers {
            head.extend([name, ": ", value, "\r\n"]);
        }
        head += &format!("Content-Length: {}\r\n\r\n", body.len());
        Self::raw([head.as_bytes(), body].concat())
    }

    /// A response with no body.
    pub fn status(status: u16) -> Self {
        Self::new(status, &[], "")
    }

    /// A 200 with a body.
    pub fn ok(media_type: &str, body: impl AsRef<[u8]>) -> Self {
        Self::new(200, &[("Content-Type", media_type)], body)
    }

    /// A 3xx with a Location.
    pub fn redirect(status: u16, location: &str) -> Self {
        Self::new(status, &[("Location", location)], "")
    }

    /// A Turtle document with one statement, about `subject`. The empty string is its own URL.
    pub fn about(subject: &str) -> Self {
        let statement = format!("<{subject}> <http://schema.example/name> \"It\" .\n");
        Self::ok("text/turtle", statement)
    }

    /// Exactly these bytes, HTTP or not.
    pub fn raw(bytes: impl Into<Vec<u8>>) -> Self {
        Self::default().then(ReplyAction::Send(bytes.into().into()))
    }

    /// Nothing, until the client leaves.
    pub fn hang() -> Self {
        Self::default().after(Duration::from_secs(86_400))
    }

    /// A TCP reset.
    pub fn reset() -> Self {
        Self::default().then(ReplyAction::Reset)
    }

    /// The same, after a delay.
    pub fn after(mut self, delay: Duration) -> Self {
        self.steps.insert(0, ReplyAction::Wait(delay));
        self
    }

    /// Goes on to send `bytes` again and again, `pause` apart, until the client leaves.
    pub fn then_forever(self, bytes: impl Into<Vec<u8>>, pause: Duration) -> Self {
        self.then(ReplyAction::Repeat(bytes.into().into(), pause))
    }

    /// Goes on to close the connection, with no TLS close_notify.
    pub fn then_close(self) -> Self {
        self.then(ReplyAction::Close)
    }

    /// The sum of its delays.
    pub fn delay(&self) -> Duration {
        let delays = self.steps.iter().map(|step| match step {
            ReplyAction::Wait(delay) => *delay,
            _ => Duration::ZERO,
        });
        delays.sum()
    }

    fn then(mut self, step: ReplyAction) -> Self {
        self.steps.push(step);
        self
    }
}
