//! The SQL dump of MediaWiki's table `externallinks`.
//!
//! Until MediaWiki 1.41 a row has the link itself, and then one or two sort keys. Since then it has only the
//! scheme with the host's labels reversed, as in `https://org.example.www.`, and the path.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use regex::bytes::Regex;

use super::sink::{LinkSink, Links};
use crate::io::input::{Block, Input};

/// A wiki may put a prefix before the names of its tables.
const TABLE: &str = r#"[`"]?\w*externallinks[`"]?"#;

static INSERT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = format!(r"(?mRi-u)^(?:INSERT|REPLACE)(?: IGNORE)? INTO {TABLE}\s*(?:\([^)]*\)\s*)?VALUES");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Whether text that starts with `head` is a dump that has the table.
pub(super) fn is_dump(head: &[u8]) -> bool {
    static CREATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(&format!(r"(?mRi-u)^CREATE TABLE (?:IF NOT EXISTS )?{TABLE}")).expect("the pattern is valid")
    });
    memchr::memmem::find(head, b"externallinks").is_some() && (CREATE.is_match(head) || INSERT.is_match(head))
}

pub(super) fn read(mut text: Input, sink: &dyn LinkSink) -> Result<()> {
    let name = text.name().to_owned();
    // A dump escapes the line ends in its strings, so these can only end a statement.
    let ending = if text.peek(4096)?.contains(&b'\r') { ";\r" } else { ";\n" };
    let read = |(): &mut (), block: Block<'_>| {
        sink.batch(&mut |links| {
            let mut rest = block.bytes;
            while let Some(insert) = INSERT.find(rest) {
                rest = add_rows(links, &rest[insert.end()..]).with_context(|| {
                    let before = &block.bytes[..block.bytes.len() - rest.len() + insert.start()];
                    let line = block.first_line + memchr::memchr_iter(b'\n', before).count() as u64;
                    format!("{name} is damaged or cut short in the INSERT on line {line}")
                })?;
            }
            Ok(())
        })
    };
    text.cut_after(ending).par_blocks(|| (), read).map(drop)
}

/// Reads the rows of one statement, and returns what follows it.
fn add_rows<'a>(links: &mut dyn Links, mut text: &'a [u8]) -> Result<&'a [u8]> {
    let mut values = Vec::new();
    let mut link = Vec::new();
    loop {
        text = match text {
            [b'\'', rest @ ..] => {
                let (value, rest) = split_string(rest).context("a string is not closed")?;
                values.push(value);
                rest
            }
            [b'0', b'x', rest @ ..] => {
                let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_hexdigit()).count());
                values.push(data_encoding::HEXLOWER_PERMISSIVE.decode(digits)?.into());
                rest
            }
            [b'N', b'U', b'L', b'L', rest @ ..] => {
                values.push(Cow::default());
                rest
            }
            [b')', rest @ ..] => {
                link.clear();
                write_link(&values, &mut link);
                values.clear();
                if let Some(link) = links.utf8(&link) {
                    links.add(link);
                }
                rest
            }
            [b';', rest @ ..] => return Ok(rest),
            [_, rest @ ..] => rest,
            [] => bail!("it does not end"),
        };
    }
}

/// Splits the content of a string, whose opening quote has been read, from what follows it.
fn split_string(mut text: &[u8]) -> Option<(Cow<'_, [u8]>, &[u8])> {
    let mut unescaped = Vec::new();
    loop {
        let (plain, rest) = text.split_at(memchr::memchr2(b'\'', b'\\', text)?);
        let byte = match rest {
            [b'\\', b'0', ..] => 0,
            [b'\\', b'n', ..] => b'\n',
            [b'\\', b'r', ..] => b'\r',
            [b'\\', b't', ..] => b'\t',
            [b'\\', b'Z', ..] => 0x1a,
            [b'\\', byte, ..] | [b'\'', byte @ b'\'', ..] => *byte,
            [b'\\'] => return None,
            _ if unescaped.is_empty() => return Some((plain.into(), &rest[1..])),
            _ => return Some(([&unescaped[..], plain].concat().into(), &rest[1..])),
        };
        unescaped.extend_from_slice(plain);
        unescaped.push(byte);
        text = &rest[2..];
    }
}

/// Writes the link of a row, given its values that are not numbers. Their shape tells the layout.
fn write_link(values: &[Cow<'_, [u8]>], link: &mut Vec<u8>) {
    let reversed = match values {
        [index, path] => Some((index, path)),
        // While a wiki changed layouts, its table had the columns of both.
        [whole, _, _, index, path] if whole.is_empty() => Some((index, path)),
        _ => None,
    };
    let reversed = reversed.filter(|(_, path)| matches!(path[..], [] | [b'/' | b'?' | b'#', ..]));
    if let Some((index, path)) = reversed
        && let Some(origin) = str::from_utf8(index).ok().and_then(origin)
    {
        link.extend_from_slice(origin.as_bytes());
        link.extend_from_slice(path);
    } else if let Some(whole) = values.first() {
        link.extend_from_slice(if whole.starts_with(b"//") { b"https:".as_slice() } else { b"".as_slice() });
        link.extend_from_slice(whole);
    }
}

/// The scheme, host and port that a reversed index stands for.
fn origin(index: &str) -> Option<String> {
    let (scheme, authority) = index.split_once("//").filter(|(_, authority)| !authority.contains('/'))?;
    let (reversed, port) = authority.split_at(authority.find(':').unwrap_or(authority.len()));
    let reversed = reversed.strip_suffix('.').unwrap_or(reversed);
    let host = match reversed.split_once('.') {
        Some(("V4", address)) => address.to_owned(),
        Some(("V6", address)) => format!("[{}]", address.replace('.', ":")),
        _ => reversed.rsplit('.').join("."),
    };
    Some([if scheme.is_empty() { "https:" } else { scheme }, "//", &host, port].concat())
}
