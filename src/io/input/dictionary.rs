//! The dictionary that a `.warc.zst` file carries in a skippable frame at its start.

use std::io::{self, BufRead, ErrorKind, Read};

const MAGIC: &[u8] = b"\x5d\x2a\x4d\x18";
const ZSTD_MAGIC: &[u8] = b"\x28\xb5\x2f\xfd";
const MAX_BYTES: u64 = 32 << 20;

/// A decoder for the zstd stream that starts with `head`, which has not been taken from `stream`.
pub(super) fn decoder<R: BufRead>(head: &[u8], mut stream: R) -> io::Result<zstd::Decoder<'static, R>> {
    let Some(&length) = head.strip_prefix(MAGIC).and_then(|rest| rest.first_chunk::<4>()) else {
        return zstd::Decoder::with_buffer(stream);
    };
    stream.read_exact(&mut [0; 8])?;
    let mut dictionary = read_limited(stream.by_ref().take(u32::from_le_bytes(length).into()))?;
    if dictionary.starts_with(ZSTD_MAGIC) {
        dictionary = read_limited(zstd::Decoder::with_buffer(dictionary.as_slice())?)?;
    }
    zstd::Decoder::with_dictionary(stream, &dictionary)
}

fn read_limited(reader: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if reader.take(MAX_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_BYTES {
        return Err(io::Error::new(ErrorKind::InvalidData, "its zstd dictionary is larger than 32 MiB"));
    }
    Ok(bytes)
}
