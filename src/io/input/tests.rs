use std::io::{self, BufRead, Cursor, Read, Write};
use std::sync::Arc;

use anyhow::bail;

use super::*;

fn numbered(count: usize, end: &str) -> Vec<u8> {
    let line = |n: usize| format!("line {n} {:x}{end}", n.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    (0..count).map(line).collect::<String>().into_bytes()
}

fn packed(plain: &[u8]) -> [Vec<u8>; 3] {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    let mut bzip = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    gzip.write_all(plain).unwrap();
    bzip.write_all(plain).unwrap();
    let zstd = zstd::encode_all(plain, 1).unwrap();
    [gzip.finish().unwrap(), zstd, bzip.finish().unwrap()]
}

fn input(bytes: &[u8]) -> Input {
    Input::new("sample", Cursor::new(bytes.to_vec())).unwrap()
}

fn read(mut input: Input) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.read_to_end(&mut bytes).map(|_| bytes)
}

#[test]
fn members_and_blocks_are_joined() {
    let plain = numbered(30_000, "\n");
    for (member, empty) in packed(&plain).into_iter().zip(packed(b"")) {
        let file = [&member[..], &empty, &member].concat();
        assert!(read(input(&file)).unwrap() == plain.repeat(2));
    }
}

#[test]
fn every_cut_inside_a_member_is_an_error() {
    for member in packed(b"one\ntwo\n") {
        let file = member.repeat(2);
        for length in (4..file.len()).filter(|&length| length != member.len()) {
            let error = read(input(&file[..length])).unwrap_err().to_string();
            assert!(error.starts_with("sample is cut short"), "{length}: {error}");
        }
    }
}

#[test]
fn damaged_bzip2_is_an_error() {
    let [.., file] = packed(&numbered(10_000, "\n"));
    for at in [5, 11, file.len() / 2, file.len() - 8, file.len() - 2] {
        let mut file = file.clone();
        file[at] ^= 0x10;
        assert!(read(input(&file)).is_err(), "byte {at}");
    }
}

#[test]
fn text_loses_its_bom_and_survives_a_peek() {
    let utf16: Vec<u8> = "\u{feff}Björk".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [&utf16, "\u{feff}Björk".as_bytes(), "Björk".as_bytes()] {
        let mut text = input(bytes).text();
        assert_eq!(text.peek(2).unwrap(), b"Bj");
        assert_eq!(read(text).unwrap(), "Björk".as_bytes());
    }
}

#[test]
fn ordered_blocks_hold_whole_numbered_lines() {
    for end in ["\n", "\r\n", "\r"] {
        let (text, mut seen) = (numbered(70_000, end), Vec::new());
        let check = |(): &mut (), block: Block<'_>| {
            for (line, number) in block.lines().zip(block.first_line - 1..) {
                assert!(line.starts_with(format!("line {number} ").as_bytes()));
            }
            Ok(block.offset)
        };
        let collect = |(): &mut (), block: Block<'_>, offset| {
            assert_eq!(offset, seen.len() as u64);
            seen.extend_from_slice(block.bytes);
            Ok(())
        };
        input(&text).ordered_blocks(|| (), check, collect).unwrap();
        assert!(seen == text);
    }
}

#[test]
fn the_earliest_error_ends_ordered_blocks() {
    let fail = |(): &mut (), block: Block<'_>| match block.index {
        0 => Ok(()),
        index => bail!("block {index}"),
    };
    let result = input(&numbered(90_000, "\n")).ordered_blocks(|| (), fail, |(), _, ()| Ok(()));
    assert_eq!(result.unwrap_err().to_string(), "block 1");
}

#[test]
fn an_endless_line_is_refused() {
    let endless = Input::new("sample", io::repeat(b'x')).unwrap();
    let error = endless.par_blocks(|| (), |(), _| Ok(())).unwrap_err();
    assert!(error.to_string().contains("line 1 starts more than 128 MB"));
}

#[test]
fn shares_hold_every_line_once() {
    let folder = tempfile::tempdir().unwrap();
    let [gzip, ..] = packed(&numbered(20, "\n"));
    let contents = [numbered(20, "\r\n"), Vec::new(), gzip, numbered(20, "\r")];
    let paths = ["a", "b", "c", "d"].map(|name| folder.path().join(name));
    for (path, content) in paths.iter().zip(contents) {
        std::fs::write(path, content).unwrap();
    }
    let meter: Meter = Arc::new(|_| {});
    let all_lines = |count| {
        let mut found = Vec::new();
        for share in Share::all(count) {
            let pieces = pieces(&paths, share, |_| true).unwrap();
            let states = par_blocks(&pieces, &meter, Vec::new, |found, block| {
                found.extend(block.lines().map(|line| (block.file, line.to_vec())));
                Ok(())
            });
            found.extend(states.unwrap().concat());
        }
        found.sort();
        found
    };
    assert_eq!(all_lines(1).len(), 60);
    for count in [2, 7, 2000] {
        assert_eq!(all_lines(count), all_lines(1));
    }
}

#[test]
fn a_bzip2_block_that_grows_beyond_the_read_ahead_comes_whole() {
    let plain = [vec![b'a'; 5 << 20], b"end".to_vec()].concat();
    let mut packed = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::best());
    packed.write_all(&plain).unwrap();
    let mut read = Vec::new();
    Input::new("runs.bz2", Cursor::new(packed.finish().unwrap())).unwrap().read_to_end(&mut read).unwrap();
    assert!(read == plain);
}

/// Each block's offset, first line and bytes.
fn blocks(input: Input) -> Vec<(u64, u64, Vec<u8>)> {
    let mut blocks = Vec::new();
    let copy = |(): &mut (), block: Block<'_>| Ok((block.offset, block.first_line, block.bytes.to_vec()));
    let collect = |(): &mut (), _: Block<'_>, block| {
        blocks.push(block);
        Ok(())
    };
    input.ordered_blocks(|| (), copy, collect).unwrap();
    blocks
}

#[test]
fn a_large_plain_file_is_cut_as_a_stream_is() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(8).build().unwrap();
    for (start, end) in [("", "\n"), ("", "\r\n"), ("", "\r"), ("\u{feff}", "\n")] {
        let text = [numbered(40_000, end), vec![b'x'; 1_300_000], numbered(40_000, end), b"last".into()].concat();
        std::fs::write(&file, [start.as_bytes(), &text].concat()).unwrap();
        let mut input = open(file.path()).unwrap().text();
        input.peek(100).unwrap();
        assert_eq!(input.plain.is_some(), start.is_empty());
        let mut seen = Vec::new();
        let mut line = 1;
        for (offset, first_line, bytes) in threads.install(|| blocks(input)) {
            assert_eq!((offset, first_line), (seen.len() as u64, line));
            assert!(bytes.ends_with(end.as_bytes()) || bytes.ends_with(b"last"));
            line += lines(&bytes).count() as u64;
            seen.extend(bytes);
        }
        assert!(seen == text);
    }
}

#[test]
fn blocks_of_a_plain_file_start_after_what_was_read() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, numbered(90_000, "\n")).unwrap();
    let mut input = open(file.path()).unwrap();
    input.read_line(&mut String::new()).unwrap();
    assert!(blocks(input)[0].2.starts_with(b"line 1 "));
}

#[test]
fn a_plain_file_that_shrinks_or_has_an_endless_line_is_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = |input: Input| input.ordered_blocks(|| (), |(), _| Ok(()), |(), _, ()| Ok(())).unwrap_err().to_string();
    std::fs::write(&file, numbered(90_000, "\n")).unwrap();
    let opened = open(file.path()).unwrap();
    file.as_file().set_len(1_200_000).unwrap();
    assert!(error(opened).contains("is cut short"));

    std::fs::write(&file, "one\ntwo\n").unwrap();
    file.as_file().set_len(LINE_LIMIT as u64 + 9).unwrap();
    assert!(error(open(file.path()).unwrap()).contains("line 3 starts more than 128 MB"));
}
