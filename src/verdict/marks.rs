//! The phrases, addresses and pieces of code by which error, parking and challenge pages are known.
//!
//! They are data, in the files of the folder `marks`. `docs/verdicts.md` describes the format.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::{Regex, RegexBuilder};
use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};
use unicode_normalization::UnicodeNormalization;

use super::url_parts::stem;

const BUILT_IN: [&str; 3] =
    [include_str!("marks/not-found.txt"), include_str!("marks/parking.txt"), include_str!("marks/walls.txt")];

/// A list of marks that all mean the same.
#[derive(Debug, Clone, Copy, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum MarkList {
    Filler,
    NotFound,
    NotFoundWeak,
    ErrorPageName,
    Parked,
    ParkedWeak,
    ParkingUrl,
    ParkingCode,
    Challenge,
    ChallengeWeak,
    ChallengeUrl,
    ChallengeCode,
    ChallengeHeader,
    CaptchaCode,
    ScriptNeeded,
    SignIn,
    SignInUrl,
    Consent,
    ConsentUrl,
}

/// Every section's marks, ready to match.
#[derive(Debug, Clone)]
pub struct Marks(Vec<Regex>);

impl Marks {
    /// The marks that come with ldhealth.
    pub fn built_in() -> &'static Self {
        static MARKS: LazyLock<Marks> = LazyLock::new(|| Marks::with("").expect("the built-in marks are valid"));
        &MARKS
    }

    /// The built-in marks, and those in the text of a user's file.
    pub fn with(more: &str) -> Result<Self> {
        let mut patterns = vec![Vec::new(); MarkList::iter().count()];
        for text in BUILT_IN {
            read(text, &mut patterns, false)?;
        }
        read(more, &mut patterns, true)?;
        let filler = patterns[MarkList::Filler as usize].join("|");
        let compile = |section: MarkList| {
            let any = patterns[section as usize].join("|");
            let source = match section.syntax() {
                MarkSyntax::Phrase if section == MarkList::ErrorPageName => format!("^(?:{any})$"),
                MarkSyntax::Phrase => format!("^(?:{filler})*(?:{any})(?:{filler})*$"),
                MarkSyntax::Url => format!(r"^(?:[^/]*\.)?(?:{any})"),
                MarkSyntax::Text => any,
            };
            let mut builder = RegexBuilder::new(&source);
            builder.case_insensitive(section.syntax() != MarkSyntax::Phrase).build().context("the marks are too many")
        };
        Ok(Self(MarkList::iter().map(compile).try_collect()?))
    }

    /// Whether a mark of the section matches. For phrases, the text must have been through [`letters`].
    pub(super) fn matches(&self, section: MarkList, text: &str) -> bool {
        self.0[section as usize].is_match(text)
    }
}

/// How the lines of a section are read.
#[derive(PartialEq, Eq)]
enum MarkSyntax {
    /// A whole sentence, with `(a|b)` for a choice, `(a)?` for an option and `*` for any words.
    Phrase,
    /// A host with its subdomains, and perhaps the start of a path. `*` stands for anything but a slash.
    Url,
    /// Text that may occur anywhere.
    Text,
}

impl MarkList {
    fn syntax(self) -> MarkSyntax {
        match self {
            Self::ParkingUrl | Self::ChallengeUrl | Self::SignInUrl | Self::ConsentUrl => MarkSyntax::Url,
            Self::ParkingCode
            | Self::ChallengeCode
            | Self::ChallengeHeader
            | Self::CaptchaCode
            | Self::ScriptNeeded => MarkSyntax::Text,
            _ => MarkSyntax::Phrase,
        }
    }

    fn pattern(self, line: &str) -> String {
        match self.syntax() {
            MarkSyntax::Phrase => {
                let kept: String = fold(line).filter(|c| c.is_alphanumeric() || "(|)?*".contains(*c)).collect();
                // A question mark that follows no bracket is punctuation.
                let marked = kept.replace(")?", ")!").replace('?', "");
                format!("(?:{})", marked.replace('!', "?").replace('(', "(?:").replace('*', ".*"))
            }
            MarkSyntax::Url => {
                let line = line.split_once("://").map_or(line, |(_, address)| address);
                let (host, path) = line.split_once('/').unwrap_or((line, ""));
                format!("{}(?::[0-9]+)?/{}", regex::escape(host), regex::escape(path)).replace(r"\*", "[^/]*")
            }
            MarkSyntax::Text => regex::escape(line),
        }
    }
}

/// Adds a file's marks to their sections. A user's lines are checked one by one, so that an error names its line.
fn read(text: &str, patterns: &mut [Vec<String>], is_checked: bool) -> Result<()> {
    let mut current = None;
    for (line, number) in text.split('\n').flat_map(|line| line.trim().split('\r')).zip(1..) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        } else if let Some(name) = line.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
            let known = || MarkList::iter().map(<&str>::from).join(", ");
            let section = name.trim().parse::<MarkList>().ok();
            current = Some(section.with_context(|| format!("line {number}: [{name}] is none of {}", known()))?);
            continue;
        }
        let section =
            current.with_context(|| format!("line {number}: a section such as [not-found] must come first"))?;
        let pattern = section.pattern(line);
        if is_checked {
            match Regex::new(&pattern) {
                Err(_) => bail!("line {number}: its brackets do not match"),
                Ok(regex) if regex.is_match("") => bail!("line {number}: it would match every page"),
                Ok(_) => {}
            }
        }
        patterns[section as usize].push(pattern);
    }
    Ok(())
}

/// A text's letters and digits in lower case, without accents, spaces or punctuation.
pub(super) fn letters(text: &str) -> String {
    fold(text).filter(|c| c.is_alphanumeric()).collect()
}

/// The [`letters`] of a segment of a path, without its file extension.
pub(super) fn segment_letters(segment: &str) -> String {
    letters(&percent_decode_str(stem(segment)).decode_utf8_lossy())
}

fn fold(text: &str) -> impl Iterator<Item = char> {
    // Turkish and Greek have two small letters for one capital.
    text.nfkd().flat_map(char::to_lowercase).map(|letter| match letter {
        'ı' => 'i',
        'ς' => 'σ',
        letter => letter,
    })
}
