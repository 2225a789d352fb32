//! How spilled records are hashed, and framed by their length.

/// How many buckets there are, and so how many shares of them can have work.
pub const BUCKETS: usize = 1 << BUCKET_BITS;
pub(super) const BUCKET_BITS: u32 = 10;

/// The error for a record that does not read as it was written.
pub const DAMAGED: &str = "temporary data is damaged";

/// Marks a length that does not fit in one byte, and follows in four.
pub(super) const LONG: u8 = u8::MAX;
pub(super) const LONGEST_PREFIX: usize = 5;

/// A hash for choosing a bucket. Every process and machine computes the same.
#[inline]
pub fn hash(key: &[u8]) -> u64 {
    xxhash_rust::xxh3::xxh3_64(key)
}

/// The text that a record holds. Most is ASCII, which is much quicker to check than UTF-8.
#[inline(always)]
pub fn text(bytes: &[u8]) -> Option<&str> {
    // Many fields are empty, and those need no call.
    if bytes.is_empty() { Some("") } else { checked_text(bytes) }
}

fn checked_text(bytes: &[u8]) -> Option<&str> {
    // SAFETY: ASCII is UTF-8.
    if bytes.is_ascii() { Some(unsafe { str::from_utf8_unchecked(bytes) }) } else { str::from_utf8(bytes).ok() }
}

#[inline]
pub(super) fn put_length(out: &mut Vec<u8>, length: usize) {
    match u8::try_from(length) {
        Ok(short) if short != LONG => out.push(short),
        _ => {
            let long = u32::try_from(length).expect("input limits keep a record under 4 GB");
            out.push(LONG);
            out.extend_from_slice(&long.to_le_bytes());
        }
    }
}

/// Writes what stands before a record in a bucket.
#[inline]
pub(super) fn put_header(out: &mut Vec<u8>, hash: u64, length: usize) {
    out.extend_from_slice(&hash.to_le_bytes());
    put_length(out, length);
}

/// Splits the record that starts `bytes` from what follows it; `None` if it is incomplete.
#[inline]
pub(super) fn split_record(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    match bytes.split_first()? {
        (&LONG, rest) => {
            let (length, rest) = rest.split_first_chunk()?;
            rest.split_at_checked(u32::from_le_bytes(*length) as usize)
        }
        (&length, rest) => rest.split_at_checked(length.into()),
    }
}
