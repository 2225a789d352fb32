//! Writes as much of an HDT file as `seeds` reads: a dictionary of subjects, with no triples and no checksums of headers.

use std::path::Path;

use anyhow::Result;

const BLOCK_TERMS: usize = 16;
const FRONT_CODED: u8 = 2;
const PACKED_NUMBERS: u8 = 1;

pub fn write(path: &Path, mut subjects: Vec<String>) -> Result<()> {
    subjects.sort_unstable();
    let parts = [
        control(1, "<http://purl.org/HDT/hdt#HDTv1>", ""),
        control(2, "ntriples", "length=0;"),
        control(3, "<http://purl.org/HDT/hdt#dictionaryFour>", ""),
        section(&[]),
        section(&subjects),
        section(&[]),
        section(&[]),
        control(4, "<http://purl.org/HDT/hdt#triplesBitmap>", "order=1;"),
    ];
    Ok(std::fs::write(path, parts.concat())?)
}

fn control(part: u8, format: &str, properties: &str) -> Vec<u8> {
    format!("$HDT{}{format}\0{properties}\0\0\0", char::from(part)).into_bytes()
}

fn section(terms: &[String]) -> Vec<u8> {
    let mut text = Vec::new();
    let mut offsets = vec![0];
    for block in terms.chunks(BLOCK_TERMS) {
        text.extend(block[0].bytes().chain([0]));
        for [before, term] in block.array_windows() {
            let shared = before.bytes().zip(term.bytes()).take_while(|(a, b)| a == b).count();
            text.extend(number(shared).into_iter().chain(term.bytes().skip(shared)).chain([0]));
        }
        offsets.push(text.len() as u64);
    }
    let with_checksum = |bytes: &[u8]| [bytes, &crc32c::crc32c(bytes).to_le_bytes()].concat();
    let index: Vec<_> = offsets.iter().copied().flat_map(u64::to_le_bytes).collect();
    [
        [vec![FRONT_CODED], number(terms.len()), number(text.len()), number(BLOCK_TERMS), vec![0]].concat(),
        [vec![PACKED_NUMBERS, u64::BITS as u8], number(offsets.len()), vec![0]].concat(),
        with_checksum(&index),
        with_checksum(&text),
    ]
    .concat()
}

/// Seven bits a byte, lowest first. The top bit marks the last byte.
fn number(mut value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while value > 0x7f {
        bytes.push(value as u8 & 0x7f);
        value >>= 7;
    }
    bytes.push(value as u8 | 0x80);
    bytes
}
