//! Decompresses bzip2 on all cores, whether the file has one stream or many.
//!
//! A stream is a header, blocks and an end mark. Blocks stand alone and start with a 48-bit mark at
//! any bit, so each is cut out, wrapped as a stream of its own, and given to the library.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread::{self, JoinHandle};

type Decompressed = Box<dyn Read + Send>;

const BLOCK_MARK: u64 = 0x3141_5926_5359;
const END_MARK: u64 = 0x1772_4538_5090;
const MARK_BITS: usize = 48;
const CRC_BITS: usize = 32;
/// The header that allows blocks of every size.
const HEADER: &[u8; 4] = b"BZh9";
/// A block holds 900,000 symbols of at most 20 bits each.
const SEGMENT_LIMIT: usize = 4 << 20;
/// Runs of one byte let a block grow to 45 MB. What exceeds this is decompressed only when it is read.
const BYTES_AHEAD: u64 = 2 << 20;

/// For the third and the fourth byte from a mark's end, and each value: the shifts at which a mark has it, as bits.
/// Two look-ups then rule a mark out for nearly every byte, which matters since one thread searches the whole file.
static MARK_SHIFTS: [[u8; 256]; 2] = {
    let mut shifts = [[0; 256]; 2];
    let mut case = 0;
    while case < 32 {
        let mark = [BLOCK_MARK, END_MARK][case / 16];
        let byte = case / 8 % 2;
        let shift = case % 8;
        shifts[byte][(mark << shift).to_le_bytes()[2 + byte] as usize] |= 1 << shift;
        case += 1;
    }
    shifts
};

/// How many files are being decompressed. They divide the threads, and so the memory, among them.
static OPEN_DECODERS: AtomicUsize = AtomicUsize::new(0);

/// The bits from one mark up to the next, or up to the end of the file.
struct Segment {
    bytes: Vec<u8>,
    /// Bits of the first byte that belong to the segment before.
    skip: usize,
    bits: usize,
    is_last: bool,
}

impl Segment {
    fn byte(&self, index: usize) -> u8 {
        let at = |index| self.bytes.get(index).copied().unwrap_or(0);
        (u16::from_be_bytes([at(index), at(index + 1)]) >> (8 - self.skip)) as u8
    }

    fn number(&self, bytes: std::ops::Range<usize>) -> u64 {
        bytes.fold(0, |number, index| number << 8 | u64::from(self.byte(index)))
    }

    fn mark(&self) -> u64 {
        self.number(0..MARK_BITS / 8)
    }

    fn crc(&self) -> u32 {
        self.number(MARK_BITS / 8..(MARK_BITS + CRC_BITS) / 8) as u32
    }

    fn joined(&self, next: &Self) -> Self {
        Self {
            bytes: [&self.bytes[..(self.skip + self.bits) / 8], &next.bytes].concat(),
            skip: self.skip,
            bits: self.bits + next.bits,
            is_last: next.is_last,
        }
    }

    fn decompress(&self) -> io::Result<Decompressed> {
        let whole = self.bits / 8;
        let odd = self.bits % 8;
        let mut stream = HEADER.to_vec();
        stream.extend((0..whole).map(|index| self.byte(index)));
        // The checksum of a stream with one block is that of the block.
        let end = u128::from(END_MARK) << CRC_BITS | u128::from(self.crc());
        let tail = (u128::from(self.byte(whole)) >> (8 - odd)) << (MARK_BITS + CRC_BITS) | end;
        stream.extend((tail << (128 - odd - MARK_BITS - CRC_BITS)).to_be_bytes());
        let mut plain = Vec::with_capacity(1 << 20);
        let mut decoder = bzip2::bufread::BzDecoder::new(Cursor::new(stream));
        let is_whole = (decoder.by_ref().take(BYTES_AHEAD).read_to_end(&mut plain)? as u64) < BYTES_AHEAD;
        Ok(if is_whole { Box::new(Cursor::new(plain)) } else { Box::new(Cursor::new(plain).chain(decoder)) })
    }

    /// Bytes between an end mark's checksum and the next mark; `None` if the checksum is cut.
    fn trailing_bytes(&self) -> Option<usize> {
        Some(self.bits.checked_sub(MARK_BITS + CRC_BITS)? / 8)
    }

    fn error(&self) -> io::Error {
        if self.is_last { ErrorKind::UnexpectedEof.into() } else { damaged() }
    }
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "its bzip2 data is damaged")
}

struct Splitter {
    raw: BufReader<Box<dyn Read + Send>>,
    /// The bytes read since the latest mark began, `skip` bits into the first.
    pending: Vec<u8>,
    skip: usize,
    /// The latest eight bytes.
    window: u64,
}

impl Splitter {
    fn next(&mut self) -> io::Result<Option<Segment>> {
        loop {
            let fresh = self.raw.fill_buf()?;
            if fresh.is_empty() {
                let end = self.pending.len() * 8;
                return Ok((end > 0).then(|| self.split(end, true)));
            }
            let found = fresh.iter().enumerate().find_map(|(at, &byte)| {
                self.window = self.window << 8 | u64::from(byte);
                let [_, _, third, fourth, ..] = self.window.to_le_bytes();
                if MARK_SHIFTS[0][usize::from(third)] & MARK_SHIFTS[1][usize::from(fourth)] == 0 {
                    return None;
                }
                let is_mark = |shift: &usize| matches!(self.window << (16 - shift) >> 16, BLOCK_MARK | END_MARK);
                (0..8).find(is_mark).map(|shift| (at + 1, shift))
            });
            let used = found.map_or(fresh.len(), |(used, _)| used);
            self.pending.extend_from_slice(&fresh[..used]);
            self.raw.consume(used);
            if let Some((_, shift)) = found {
                let end = self.pending.len() * 8 - shift - MARK_BITS;
                return Ok(Some(self.split(end, false)));
            } else if self.pending.len() > SEGMENT_LIMIT {
                return Err(damaged());
            }
        }
    }

    fn split(&mut self, end: usize, is_last: bool) -> Segment {
        let rest = self.pending[end / 8..].to_vec();
        let skip = std::mem::replace(&mut self.skip, end % 8);
        Segment { bytes: std::mem::replace(&mut self.pending, rest), skip, bits: end - skip, is_last }
    }
}

/// A segment that was read ahead.
struct QueuedSegment {
    segment: Arc<Segment>,
    /// Present for a block. It is not rayon's, whose threads may all be waiting for this reader.
    thread: Option<JoinHandle<io::Result<Decompressed>>>,
}

pub(super) struct Decoder {
    splitter: Splitter,
    ahead: VecDeque<QueuedSegment>,
    plain: Decompressed,
    stream_crc: u32,
}

impl Decoder {
    pub(super) fn new(raw: BufReader<Box<dyn Read + Send>>) -> Self {
        OPEN_DECODERS.fetch_add(1, Relaxed);
        Self {
            splitter: Splitter { raw, pending: Vec::new(), skip: 0, window: 0 },
            ahead: VecDeque::new(),
            plain: Box::new(io::empty()),
            stream_crc: 0,
        }
    }

    fn next_segment(&mut self) -> io::Result<Option<QueuedSegment>> {
        let blocks_ahead = (2 * rayon::current_num_threads() + 2).div_ceil(OPEN_DECODERS.load(Relaxed));
        while self.ahead.len() < blocks_ahead {
            let Some(segment) = self.splitter.next()?.map(Arc::new) else {
                break;
            };
            let block = (segment.mark() == BLOCK_MARK).then(|| Arc::clone(&segment));
            let thread = block.map(|block| thread::Builder::new().spawn(move || block.decompress())).transpose()?;
            self.ahead.push_back(QueuedSegment { segment, thread });
        }
        Ok(self.ahead.pop_front())
    }

    fn next_block(&mut self) -> io::Result<Option<Decompressed>> {
        while let Some(QueuedSegment { segment, thread }) = self.next_segment()? {
            if let Some(thread) = thread {
                self.stream_crc = self.stream_crc.rotate_left(1) ^ segment.crc();
                return match thread.join().map_err(|_| damaged())? {
                    _ if segment.is_last => Err(segment.error()),
                    Ok(plain) => Ok(Some(plain)),
                    Err(_) => self.retry(&segment).map(Some),
                };
            }
            let is_sound = if segment.mark() == END_MARK {
                let next_header = if segment.is_last { 0 } else { HEADER.len() };
                segment.trailing_bytes() == Some(next_header) && segment.crc() == std::mem::take(&mut self.stream_crc)
            } else {
                !segment.is_last && segment.bits == HEADER.len() * 8
            };
            if !is_sound {
                return Err(segment.error());
            }
        }
        Ok(None)
    }

    /// A mark's bits turn up inside a block by chance, about once in 17 TB, and cut it in two.
    fn retry(&mut self, first: &Segment) -> io::Result<Decompressed> {
        let second = self.next_segment()?.ok_or_else(damaged)?.segment;
        let whole = first.joined(&second);
        let plain = whole.decompress().map_err(|_| damaged())?;
        if whole.is_last { Err(damaged()) } else { Ok(plain) }
    }
}

impl Read for Decoder {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.plain.read(buffer).map_err(|_| damaged())?;
            if read > 0 || buffer.is_empty() {
                return Ok(read);
            }
            let Some(plain) = self.next_block()? else { return Ok(0) };
            self.plain = plain;
        }
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        OPEN_DECODERS.fetch_sub(1, Relaxed);
    }
}
