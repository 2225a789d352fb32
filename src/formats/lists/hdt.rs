//! Streams the subjects and objects out of an HDT file's dictionary. The triples are never read.
//!
//! The dictionary has four sections: terms that are both subject and object, subjects, predicates
//! and objects. Each is sorted and cut into blocks. A block's first term is whole, and each further
//! one is the length that it shares with the one before, then the rest. All end in a zero byte.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Read};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use rayon::prelude::*;

use super::chunks::par_chunks;
use super::sink::{LinkSink, Links};
use crate::io::input::{self, Input, LINE_LIMIT, Meter, Share};
use crate::iri;

const FOUR_SECTIONS: &str = "<http://purl.org/HDT/hdt#dictionaryFour>";
const PREDICATES: usize = 2;
const FRONT_CODED: u8 = 2;
const PACKED_NUMBERS: u8 = 1;
const CRC_BYTES: u64 = 4;
const CHUNK_BYTES: u64 = 256 << 10;
/// About how much of a section one thread decodes at a time.
const PIECE_BYTES: u64 = 2 << 20;
/// A larger piece of a stream is not held in memory. It is decoded as it arrives, while the other threads wait.
const HELD_PIECE_BYTES: u64 = 16 << 20;
/// A piece of a stream has at least this much of the index, so that the reads of two entries never overlap.
const PIECE_INDEX_BYTES: u64 = 64;

/// What a piece of a section held.
struct DecodedPiece {
    terms: u64,
    checksum: u32,
    bytes: u64,
}

/// Decodes the piece of this many bytes that comes next in the reader.
type DecodePiece<'a> = &'a (dyn Fn(&mut dyn Read, u64) -> Result<DecodedPiece> + Sync);

/// A file that can be read at any offset, and how much of it to read.
#[derive(Clone, Copy)]
pub(super) struct Indexed<'a> {
    pub(super) path: &'a Path,
    pub(super) share: Share,
    pub(super) meter: &'a Meter,
}

pub(super) fn read(input: Input, indexed: Option<Indexed<'_>>, sink: &dyn LinkSink) -> Result<()> {
    let name = input.name().to_owned();
    HdtReader { input, position: 0, indexed }.dictionary(sink).with_context(|| format!("cannot read {name} as HDT"))
}

struct HdtReader<'a> {
    input: Input,
    position: u64,
    indexed: Option<Indexed<'a>>,
}

impl HdtReader<'_> {
    fn dictionary(&mut self, sink: &dyn LinkSink) -> Result<()> {
        self.control()?;
        let (_, properties) = self.control()?;
        let length = properties.split(';').find_map(|property| property.strip_prefix("length=")?.parse().ok());
        self.seek(self.position.saturating_add(length.context("its header has no length")?))?;
        let (format, _) = self.control()?;
        ensure!(format == FOUR_SECTIONS, "its dictionary is {format}, and only {FOUR_SECTIONS} can be read");
        (0..4).try_for_each(|section| self.section((section != PREDICATES).then_some(sink)))?;
        self.control()?;
        if self.indexed.is_none() {
            // Only its end shows that a compressed file is whole.
            io::copy(&mut self.input, &mut io::sink())?;
        }
        Ok(())
    }

    /// The format and the properties with which each part of the file starts.
    fn control(&mut self) -> Result<(String, String)> {
        ensure!(self.bytes::<5>()?.starts_with(b"$HDT"), DAMAGED);
        let texts = (self.text()?, self.text()?);
        self.bytes::<2>().map(|_checksum| texts)
    }

    fn section(&mut self, sink: Option<&dyn LinkSink>) -> Result<()> {
        ensure!(self.bytes()? == [FRONT_CODED], "its dictionary is not front-coded");
        let count = self.number()?;
        let length = self.number()?;
        let block_size = self.number()?;
        let [_checksum, coding, width] = self.bytes()?;
        ensure!(coding == PACKED_NUMBERS && width <= 64 && block_size > 0, DAMAGED);
        let entries = self.number()?;
        let [_checksum] = self.bytes()?;
        let index = self.position;
        let index_bits = entries.checked_mul(width.into()).context(DAMAGED)?;
        let start = index + index_bits.div_ceil(8) + CRC_BYTES;
        let end = start.checked_add(length).context(DAMAGED)?;
        let size = self.indexed.and_then(|indexed| input::size([indexed.path]));
        ensure!(size.is_none_or(|size| end <= size), CUT_SHORT);
        if let Some(sink) = sink {
            let all = count.div_ceil(block_size);
            let blocks = self.indexed.map_or(Share::ALL, |indexed| indexed.share).of(all);
            let pieces = 1 + match self.indexed {
                Some(indexed) => length / indexed.share.count() as u64 / PIECE_BYTES,
                None => (length / PIECE_BYTES).min(index_bits / 8 / PIECE_INDEX_BYTES),
            };
            let mut offsets = Vec::new();
            for piece in 0..=pieces {
                let step = u128::from(blocks.end - blocks.start) * u128::from(piece) / u128::from(pieces);
                offsets.push(match blocks.start + step as u64 {
                    0 => 0,
                    block if block == all => length,
                    block => self.packed_number(index, width, block)?,
                });
            }
            ensure!(offsets.is_sorted() && offsets.iter().all(|&offset| offset <= length), DAMAGED);
            let decode = |input: &mut dyn Read, bytes: u64| -> Result<DecodedPiece> {
                let mut terms = TermDecoder { block_size, left: bytes, ..TermDecoder::default() };
                sink.batch(&mut |links| terms.read(input, links))?;
                Ok(DecodedPiece { terms: terms.count, checksum: terms.checksum, bytes })
            };
            let decoded: Vec<_> = if let Some(Indexed { path, meter, .. }) = self.indexed {
                let piece = |ends: &[u64]| {
                    let mut input = input::open_range(path, start + ends[0]..start + ends[1], meter.clone())?;
                    decode(&mut input, ends[1] - ends[0])
                };
                offsets.par_windows(2).with_max_len(1).map(piece).collect::<Result<_>>()?
            } else {
                self.seek(start)?;
                self.position = end;
                decode_stream(&mut self.input, &offsets, &decode)?
            };
            let [first, last] = [blocks.start, blocks.end].map(|block| block.saturating_mul(block_size).min(count));
            ensure!(decoded.iter().map(|piece| piece.terms).sum::<u64>() == last - first, DAMAGED);
            if blocks == (0..all) {
                let join =
                    |sum, piece: &DecodedPiece| crc32c::crc32c_combine(sum, piece.checksum, piece.bytes as usize);
                self.seek(end)?;
                ensure!(u32::from_le_bytes(self.bytes()?) == decoded.iter().fold(0, join), DAMAGED);
            }
        }
        self.seek(end.saturating_add(CRC_BYTES))
    }

    /// Entry `entry` of the numbers of `width` bits each that start at `start`.
    fn packed_number(&mut self, start: u64, width: u8, entry: u64) -> Result<u64> {
        let bit = entry.checked_mul(width.into()).context(DAMAGED)?;
        self.seek(start + bit / 8)?;
        Ok(((u128::from_le_bytes(self.bytes()?) >> (bit % 8)) & ((1 << width) - 1)) as u64)
    }

    /// Goes to `position`, which in a stream must lie ahead.
    fn seek(&mut self, position: u64) -> Result<()> {
        let ahead = position.saturating_sub(std::mem::replace(&mut self.position, position));
        if let Some(Indexed { path, meter, .. }) = self.indexed {
            self.input = input::open_range(path, position..u64::MAX, meter.clone())?;
        } else {
            ensure!(io::copy(&mut self.input.by_ref().take(ahead), &mut io::sink())? == ahead, CUT_SHORT);
        }
        Ok(())
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.position += N as u64;
        match self.input.read_exact(&mut bytes) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => bail!(CUT_SHORT),
            outcome => Ok(outcome.map(|()| bytes)?),
        }
    }

    fn text(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        self.position += self.input.by_ref().take(CHUNK_BYTES).read_until(0, &mut bytes)? as u64;
        ensure!(bytes.pop() == Some(0), CUT_SHORT);
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn number(&mut self) -> Result<u64> {
        let mut bytes = Vec::new();
        while bytes.len() < NUMBER_BYTES && split_number(&bytes).is_none() {
            bytes.extend(self.bytes::<1>()?);
        }
        Ok(split_number(&bytes).context(DAMAGED)?.0)
    }
}

/// Reads the pieces between `offsets` in turn, and decodes them on all threads.
fn decode_stream(input: &mut Input, offsets: &[u64], decode: DecodePiece<'_>) -> Result<Vec<DecodedPiece>> {
    let decoded = Mutex::new(BTreeMap::new());
    let keep = |number: usize, piece: DecodedPiece| _ = decoded.lock().insert(number, piece);
    let mut sizes = offsets.windows(2).map(|ends| ends[1] - ends[0]).enumerate();
    let cut = |buffer: &mut Vec<u8>| -> Result<usize> {
        buffer.clear();
        for (number, bytes) in sizes.by_ref() {
            if (1..=HELD_PIECE_BYTES).contains(&bytes) {
                ensure!(input.by_ref().take(bytes).read_to_end(buffer)? as u64 == bytes, CUT_SHORT);
                return Ok(number);
            }
            keep(number, decode(input, bytes)?);
        }
        Ok(0)
    };
    par_chunks(cut, |piece, number| decode(&mut &*piece, piece.len() as u64).map(|piece| keep(number, piece)))?;
    Ok(decoded.into_inner().into_values().collect())
}

const DAMAGED: &str = "it is damaged; download or make it again";
const CUT_SHORT: &str = "it is cut short; download or copy it again";
const NUMBER_BYTES: usize = 9;

/// A number has seven bits a byte, lowest first, and the top bit marks its last byte.
#[inline]
fn split_number(bytes: &[u8]) -> Option<(u64, &[u8])> {
    let (number, rest) = bytes.split_at(bytes.iter().take(NUMBER_BYTES).position(|byte| byte & 0x80 != 0)? + 1);
    Some((number.iter().rev().fold(0, |number, byte| number << 7 | u64::from(byte & 0x7f)), rest))
}

/// Decodes whole blocks of one section.
#[derive(Default)]
struct TermDecoder {
    block_size: u64,
    /// Bytes not yet read into `buffer`.
    left: u64,
    buffer: Vec<u8>,
    /// How much of `buffer` is decoded.
    used: usize,
    term: Vec<u8>,
    count: u64,
    checksum: u32,
}

impl TermDecoder {
    /// Adds all IRIs, and passes over literals and blank nodes.
    fn read(&mut self, input: &mut dyn Read, links: &mut dyn Links) -> Result<()> {
        loop {
            let coded = &self.buffer[self.used..];
            let start = if self.count.is_multiple_of(self.block_size) { Some((0, coded)) } else { split_number(coded) };
            let Some((shared, rest, end)) =
                start.and_then(|(shared, rest)| Some((shared, rest, memchr::memchr(0, rest)?)))
            else {
                if self.left == 0 {
                    ensure!(coded.is_empty(), DAMAGED);
                    break;
                }
                self.refill(input)?;
                continue;
            };
            ensure!(shared <= self.term.len() as u64, DAMAGED);
            self.term.truncate(shared as usize);
            self.term.extend_from_slice(&rest[..end]);
            ensure!(self.term.len() <= LINE_LIMIT, "a term is longer than {LINE_LIMIT} bytes, which is the limit");
            self.used = self.buffer.len() - rest.len() + end + 1;
            self.count += 1;
            // This much is too long even if all of it is escapes, and the rest need not be looked at.
            let term = &self.term[..self.term.len().min(3 * iri::MAX_BYTES + 1)];
            if !matches!(term, [b'"', ..] | [b'_', b':', ..])
                && let Some(iri) = links.utf8(term)
            {
                links.add(iri);
            }
        }
        Ok(())
    }

    fn refill(&mut self, input: &mut dyn Read) -> Result<()> {
        self.buffer.drain(..std::mem::take(&mut self.used));
        let kept = self.buffer.len();
        ensure!(kept <= LINE_LIMIT, "a term is longer than {LINE_LIMIT} bytes, which is the limit");
        let wanted = self.left.min(CHUNK_BYTES.max(kept as u64));
        ensure!(input.take(wanted).read_to_end(&mut self.buffer)? as u64 == wanted, CUT_SHORT);
        self.checksum = crc32c::crc32c_append(self.checksum, &self.buffer[kept..]);
        self.left -= wanted;
        Ok(())
    }
}
