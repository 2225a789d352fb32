//! WARC 1.1 records, each compressed as a gzip member of its own.

use std::cell::RefCell;
use std::net::IpAddr;

use chrono::SecondsFormat;
use flate2::{Compress, Compression, FlushCompress, Status};
use openssl::sha::Sha1;

use crate::response::Response;
use crate::study::table::Timestamp;

/// A compressed record, ready to append.
pub struct CompressedRecord(pub(super) Vec<u8>);

impl CompressedRecord {
    /// A response as it was received, but for its transfer coding.
    pub fn response(url: &str, ip: Option<IpAddr>, at: Timestamp, response: &Response) -> Self {
        let head = response.head();
        let mut fields = format!(
            "WARC-Target-URI: {url}\r\nContent-Type: application/http;msgtype=response\r\nWARC-Payload-Digest: {}\r\n",
            digest(&[&response.body])
        );
        if let Some(ip) = ip {
            fields += &format!("WARC-IP-Address: {ip}\r\n");
        }
        if response.truncated {
            fields += "WARC-Truncated: length\r\n";
        }
        Self::new("response", at, &fields, &[&head, &response.body])
    }

    /// The record that starts a file.
    pub(super) fn info(file: &str, at: Timestamp) -> Self {
        let fields = format!("WARC-Filename: {file}\r\nContent-Type: application/warc-fields\r\n");
        let block = concat!("software: ldhealth/", env!("CARGO_PKG_VERSION"), "\r\nformat: WARC File Format 1.1\r\n");
        Self::new("warcinfo", at, &fields, &[block.as_bytes()])
    }

    fn new(kind: &str, at: Timestamp, fields: &str, block: &[&[u8]]) -> Self {
        let header = format!(
            "WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <{}>\r\nWARC-Date: {}\r\n{fields}WARC-Block-Digest: {}\r\nContent-Length: {}\r\n\r\n",
            uuid::Builder::from_random_bytes(rand::random()).into_uuid().urn(),
            at.date().to_rfc3339_opts(SecondsFormat::Millis, true),
            digest(block),
            block.iter().map(|piece| piece.len()).sum::<usize>(),
        );
        Self(gzip(&[&[header.as_bytes()], block, &[b"\r\n\r\n"]].concat().concat()))
    }
}

fn digest(pieces: &[&[u8]]) -> String {
    let mut sha1 = Sha1::new();
    pieces.iter().for_each(|piece| sha1.update(piece));
    format!("sha1:{}", data_encoding::BASE32.encode(&sha1.finish()))
}

fn gzip(plain: &[u8]) -> Vec<u8> {
    // Setting a compressor up costs more than compressing a small record, so each thread keeps its own.
    thread_local!(static LEVELS: RefCell<[Compress; 2]> = RefCell::new([1, 2].map(|level| Compress::new_gzip(Compression::new(level), 15))));
    LEVELS.with_borrow_mut(|levels| {
        // Level 1 has fixed Huffman codes. Codes of its own do not pay for a small record.
        let compress = &mut levels[usize::from(plain.len() > 8 << 10)];
        compress.reset();
        let mut member = Vec::new();
        loop {
            member.reserve(plain.len() / 3 + 512);
            let rest = &plain[compress.total_in() as usize..];
            if compress.compress_vec(rest, &mut member, FlushCompress::Finish).expect("compressing in memory")
                == Status::StreamEnd
            {
                return member;
            }
        }
    })
}
