//! Payload digests, which tools spell in different ways.

use data_encoding::{BASE32_NOPAD, BASE64_NOPAD, BASE64URL_NOPAD, Encoding, HEXLOWER_PERMISSIVE};
use xxhash_rust::xxh3::xxh3_128;

/// The sizes in bytes of MD5, SHA-1, SHA-256 and SHA-512.
const SIZES: [usize; 4] = [16, 20, 32, 64];

/// A hash that is equal for all spellings of a digest: in base 16, 32 or 64, with or without its algorithm's name.
pub fn key(digest: &str) -> u128 {
    let value = digest.rsplit_once(':').map_or(digest, |(_, value)| value).trim_ascii().trim_end_matches('=');
    let mut bytes = [0; 64];
    let size = decode(&BASE32_NOPAD, value, &mut bytes)
        .or_else(|| decode(&HEXLOWER_PERMISSIVE, value, &mut bytes))
        .or_else(|| decode(&BASE32_NOPAD, &value.to_ascii_uppercase(), &mut bytes))
        .or_else(|| decode(&BASE64_NOPAD, value, &mut bytes))
        .or_else(|| decode(&BASE64URL_NOPAD, value, &mut bytes));
    xxh3_128(size.map_or(value.as_bytes(), |size| &bytes[..size]))
}

/// The [`key`] of a payload's SHA-1 digest.
pub fn key_of_payload(payload: &[u8]) -> u128 {
    xxh3_128(&openssl::sha::sha1(payload))
}

fn decode(encoding: &Encoding, value: &str, bytes: &mut [u8; 64]) -> Option<usize> {
    let size = encoding.decode_len(value.len()).ok().filter(|size| SIZES.contains(size))?;
    encoding.decode_mut(value.as_bytes(), &mut bytes[..size]).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_the_empty_payload_agree() {
        for digest in [
            "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ",
            "sha1:3i42h3s6nnfq2msvx7xzkyayscx5qbyj",
            "SHA-1:da39a3ee5e6b4b0d3255bfef95601890afd80709",
            "urn:sha1:2jmj7l5rSw0yVb/vlWAYkK/YBwk=",
        ] {
            assert_eq!(key(digest), key_of_payload(b""), "{digest}");
        }
        assert_ne!(key("sha1:A"), key("sha1:B"));
    }
}
