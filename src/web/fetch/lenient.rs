//! Mends the flaws of a response's framing that browsers pass over and hyper has no option for.

use std::io;
use std::pin::Pin;
use std::sync::LazyLock;
use std::task::{Context, Poll, ready};

use regex::bytes::Regex;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

/// Chromium's limit.
pub const MAX_HEAD_BYTES: usize = 256 << 10;
/// hyper doubles a connection's buffer whenever a read fills it. Reads of this size keep it at 32 KiB.
const MAX_READ_BYTES: usize = 30 << 10;

/// A TCP or TLS stream.
pub trait Transport: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Transport for T {}

/// A stream that holds back the header which follows each request, until it is whole and mended.
pub struct LenientHttpStream {
    stream: Box<dyn Transport>,
    awaits_head: bool,
    held: Vec<u8>,
    /// Set while a chunked body passes.
    chunks: Option<Chunks>,
}

/// A position in a chunked body, whose own lines may end in a bare LF.
#[derive(Default)]
struct Chunks {
    data_left: u64,
    /// The number that the line so far spells.
    size: u64,
    past_size: bool,
    after_cr: bool,
}

impl Chunks {
    fn mend(&mut self, mut bytes: &[u8], out: &mut Vec<u8>) {
        loop {
            let data;
            (data, bytes) = bytes.split_at(self.data_left.min(bytes.len() as u64) as usize);
            self.data_left -= data.len() as u64;
            out.extend_from_slice(data);
            let Some(&byte) = bytes.split_off_first() else { return };
            match (byte, char::from(byte).to_digit(16)) {
                (b'\n', _) => {
                    out.extend((!self.after_cr).then_some(b'\r'));
                    *self = Self { data_left: self.size, ..Self::default() };
                }
                (_, Some(digit)) if !self.past_size => {
                    self.size = self.size.saturating_mul(16).saturating_add(digit.into())
                }
                _ => {
                    self.past_size = true;
                    self.after_cr = byte == b'\r';
                }
            }
            out.push(byte);
        }
    }
}

impl LenientHttpStream {
    pub fn new(stream: Box<dyn Transport>) -> Self {
        Self { stream, awaits_head: false, held: Vec::new(), chunks: None }
    }
}

/// The length of a header with its blank line, if `bytes` holds all of one. It does not end before `from`.
fn head_len(bytes: &[u8], from: usize) -> Option<usize> {
    let start = bytes.len() - bytes.trim_ascii_start().len();
    let ends_head = |&at: &usize| bytes[start..at].ends_with(b"\n") || bytes[start..at].ends_with(b"\n\r");
    memchr::memchr_iter(b'\n', &bytes[from.max(start)..])
        .map(|at| at + from.max(start))
        .find(ends_head)
        .map(|at| at + 1)
}

fn may_be_http(bytes: &[u8]) -> bool {
    bytes.trim_ascii_start().iter().zip(b"http/").all(|(byte, expected)| byte.eq_ignore_ascii_case(expected))
}

/// Writes the status line the usual way, and renames the headers that say nothing sound about the body's length.
/// Also tells whether the body is chunked.
fn mend(head: &[u8]) -> Option<(Vec<u8>, bool)> {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)^http/([0-9.]+)[ \t]+([0-9]{3})").expect("a fixed pattern"));
    let mut lines = head.trim_ascii_start().split_inclusive(|&byte| byte == b'\n');
    let (_, [version, status]) = STATUS.captures(lines.next()?)?.extract();
    let is_old = matches!(version, b"1.0" | b"0.9" | b"1");
    let mut mended = Vec::with_capacity(head.len() + 16);
    for piece in [if is_old { b"HTTP/1.0 " } else { b"HTTP/1.1 " }, status, b"\r\n"] {
        mended.extend_from_slice(piece);
    }
    let mut chunked = false;
    for line in lines {
        let (name, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(0));
        let is = |known: &[u8]| name.trim_ascii_end().eq_ignore_ascii_case(known);
        let is_number = |text: &[u8]| {
            str::from_utf8(text.trim_ascii()).is_ok_and(|text| !text.starts_with('+') && text.parse::<u64>().is_ok())
        };
        if (is(b"content-length") && !value[1..].split(|&byte| byte == b',').all(is_number))
            || (is_old && is(b"transfer-encoding"))
        {
            mended.extend_from_slice(b"x-crawler-");
        }
        mended.extend_from_slice(line);
        chunked |= !is_old && is(b"transfer-encoding") && value.trim_ascii().to_ascii_lowercase().ends_with(b"chunked");
    }
    Some((mended, chunked))
}

impl AsyncRead for LenientHttpStream {
    fn poll_read(mut self: Pin<&mut Self>, context: &mut Context, out: &mut ReadBuf) -> Poll<io::Result<()>> {
        let Self { stream, awaits_head, held, chunks } = &mut *self;
        while *awaits_head {
            let mut piece = ReadBuf::new(out.initialize_unfilled_to(out.remaining().min(4096)));
            ready!(Pin::new(&mut *stream).poll_read(context, &mut piece))?;
            let known = held.len();
            held.extend_from_slice(piece.filled());
            let end = head_len(held, known);
            if let Some((end, (mut mended, chunked))) = end.and_then(|end| Some((end, mend(&held[..end])?))) {
                *chunks = chunked.then(Chunks::default);
                match chunks {
                    Some(chunks) => chunks.mend(&held[end..], &mut mended),
                    None => mended.extend_from_slice(&held[end..]),
                }
                *held = mended;
            }
            // What cannot be mended is hyper's to refuse.
            *awaits_head = end.is_none() && held.len() > known && held.len() <= MAX_HEAD_BYTES && may_be_http(held);
        }
        if held.is_empty() {
            let mut piece = ReadBuf::new(out.initialize_unfilled_to(out.remaining().min(MAX_READ_BYTES)));
            ready!(Pin::new(stream).poll_read(context, &mut piece))?;
            let Some(chunks) = chunks else {
                let length = piece.filled().len();
                out.advance(length);
                return Poll::Ready(Ok(()));
            };
            chunks.mend(piece.filled(), held);
        }
        let rest = held.split_off(held.len().min(out.remaining()));
        out.put_slice(&std::mem::replace(held, rest));
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for LenientHttpStream {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.awaits_head = true;
        self.chunks = None;
        Pin::new(&mut self.stream).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    /// Dropping the stream closes it. A TLS close_notify could only make us wait.
    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    use crate::web::fetch::WireError;
    use crate::web::fetch::http::Connection;

    /// The status and body that come of a reply, when it arrives a few bytes at a time.
    async fn fetch(reply: &'static str) -> Result<String, WireError> {
        let (ours, mut theirs) = tokio::io::duplex(3);
        tokio::spawn(async move {
            theirs.read_exact(&mut [0; "GET / HTTP/1.1\r\n\r\n".len()]).await?;
            theirs.write_all(reply.as_bytes()).await
        });
        let mut connection = Connection::new(Box::new(ours)).await?;
        let mut head = connection.get(["/"; 2], http::HeaderMap::new()).await?;
        let mut text = format!("{} ", head.status);
        while let Some(piece) = connection.read(&mut head).await? {
            text += &String::from_utf8_lossy(&piece);
        }
        Ok(text)
    }

    #[tokio::test]
    async fn what_browsers_read_is_read() {
        let replies = [
            "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nhi",
            "\r\n\r\nhttp/1.1   200\x01OK\n\nhi",
            "HTTP/1.1 200 OK\nTransfer-Encoding: chunked\n\n1;a=b\nh\r\n01\r\ni\n0\n\n",
            "HTTP/2 200\r\n\r\nhi",
            "HTTP/1.1 200 OK\r\nContent-Length: -1\r\n\r\nhi",
            "HTTP/1.1 200 OK\r\nContent-Length:\r\n\r\nhi",
            "HTTP/1.0 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nhi",
            "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\n\r\n",
        ];
        for reply in replies {
            assert_eq!(fetch(reply).await.unwrap(), "200 hi", "{reply:?}");
        }
    }

    #[tokio::test]
    async fn what_they_refuse_is_named() {
        let cases = [
            ("220 mail ready\r\n", "http_malformed"),
            ("HTTP/1.1 OK\r\n\r\n", "http_malformed"),
            ("HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nhi", "http_malformed"),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", "http_malformed"),
            ("HTTP/1.1 200 OK\r\nContent-", "connection_closed"),
            ("", "connection_closed"),
        ];
        for (reply, expected) in cases {
            let Err(WireError::Remote(problem)) = fetch(reply).await else { panic!("{reply:?} was read") };
            assert_eq!(problem.failure.to_string(), expected, "{reply:?}");
        }
    }
}
