//! Values as people type and read them, the same in every command.

use std::time::Duration;

use crate::iri::{Invalid, Iri};

/// A number of bytes, such as `10MB` (10,000,000) or `2GiB`.
pub fn size(text: &str) -> Result<u64, String> {
    text.trim()
        .parse()
        .map(|size: bytesize::ByteSize| size.as_u64())
        .map_err(|_| "expected a size such as 500MB or 2GB".into())
}

/// The size of `--max-body`.
pub fn body_size(text: &str) -> Result<u64, String> {
    Some(size(text)?)
        .filter(|size| (1..=1_000_000_000).contains(size))
        .ok_or_else(|| "expected a size from 1B to 1GB".into())
}

/// A count and its noun, such as "1 host" or "1,200 hosts".
pub fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(number), if number == 1 { "" } else { "s" })
}

fn unbracketed(text: &str) -> &str {
    text.trim().trim_start_matches('<').trim_end_matches('>')
}

/// An http or https IRI, which may be typed in angle brackets.
pub fn web_iri(text: &str) -> Result<Iri, Invalid> {
    Iri::parse(unbracketed(text))
}

/// As [`web_iri`], for archives. They ignore the scheme, so it may be left out.
pub fn archived_iri(text: &str) -> Result<Iri, Invalid> {
    let text = unbracketed(text);
    let has_scheme = text.split_once(':').is_some_and(|(before, _)| !before.contains(['.', '/']));
    if has_scheme { Iri::parse(text) } else { Iri::parse(&format!("http://{text}")) }
}

/// Any whole IRI, which may be typed in angle brackets. A prefixed name, such as `foaf:name`, is none.
pub fn term_iri(text: &str) -> Result<String, &'static str> {
    let iri = unbracketed(text);
    let is_whole = iri.contains(':') && iri.matches([':', '/', '@']).count() > 1;
    is_whole.then(|| iri.to_owned()).ok_or("expected a whole IRI, such as http://xmlns.com/foaf/0.1/homepage")
}

/// A length of time with its unit, such as `100ms` or `1.5s`, of at most a year.
pub fn duration(text: &str) -> Result<Duration, String> {
    let duration = humantime::parse_duration(&text.trim().to_lowercase())
        .map_err(|_| "expected a time with its unit, such as 100ms, 10s or 2min")?;
    if duration > Duration::from_secs(366 * 86_400) { Err("expected at most a year".into()) } else { Ok(duration) }
}

/// `NAME=FILE` or a bare `FILE`, whose name is then the file's up to its first dot.
pub fn named_file(text: &str) -> Result<(String, std::path::PathBuf), String> {
    let path = std::path::Path::new(text);
    match text.split_once('=') {
        Some((name, file)) if !name.contains('/') && !path.exists() => match name {
            "" => Err("expected a name before the =".into()),
            _ => Ok((name.into(), file.into())),
        },
        _ => Ok((name_of(path), path.into())),
    }
}

/// A file's name up to its first dot.
pub fn name_of(path: &std::path::Path) -> String {
    if path == "-" { "stdin".into() } else { path.file_prefix().unwrap_or(path.as_os_str()).to_string_lossy().into() }
}
