//! Takes passwords and session tokens out of URLs. Equal URLs stay equal, so that tables can still be joined.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anyhow::Result;
use data_encoding::HEXLOWER;
use openssl::sha::Sha256;
use parking_lot::Mutex;
use regex::Regex;

use crate::io::spill::{Index, IndexBuilder};
use crate::iri;
use crate::study::Study;
use crate::study::rows::Seed;

/// A user part, also that of a URL which stands inside another URL or a text.
static USER_PART: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"//[^/?#]*@").expect("a fixed pattern"));

/// A query, or one of the ways in which servers put a session into the path: `;jsessionid=ID` and `/(S(ID))/`.
static PARAMETERS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\?.+|;[^/?=]*=[^/?]*|\((?:[A-Z]\([^/?()]*\))+\)").expect("a fixed pattern"));

static URL_IN_TEXT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?i)https?://[^\s<>"]+"#).expect("a fixed pattern"));

pub(super) struct UrlRedactor {
    /// It is drawn for one deposit and never stored, so nobody can test a guess against a hash.
    key: [u8; 32],
    /// The queries and path parameters that seeds have. The deposit publishes these anyway.
    seed_parameters: Index,
    /// The URLs that two or more seeds become when their user parts are removed.
    ambiguous: HashSet<String>,
    /// How many seeds have a query or a path parameter.
    pub seeds_with_parameters: u64,
}

impl UrlRedactor {
    /// Reads the study's seeds. Temporary data goes to `folder`.
    pub(super) fn new(study: &Study, folder: &Path, memory: u64) -> Result<Self> {
        let parameters = IndexBuilder::new(folder, memory);
        let spellings = Mutex::new(HashMap::<String, HashSet<String>>::new());
        let with_parameters = AtomicU64::new(0);
        study.par_batches::<Seed>(|batch| {
            for seed in batch.rows() {
                let public = without_user(&seed.iri);
                with_parameters.fetch_add(PARAMETERS.is_match(&public).into(), Relaxed);
                PARAMETERS
                    .find_iter(&public)
                    .try_for_each(|found| parameters.put(parameter_key(found.as_str()), &[]))?;
                if let Cow::Owned(public) = public {
                    spellings.lock().entry(public).or_default().insert(seed.iri.to_string());
                }
            }
            Ok(())
        })?;
        let mut spellings = spellings.into_inner();
        if !spellings.is_empty() {
            study.for_each::<Seed>(|seed| {
                if let Some(same) = spellings.get_mut(&*seed.iri) {
                    same.insert(seed.iri.into_owned());
                }
                Ok(())
            })?;
        }
        let ambiguous = spellings.into_iter().filter(|(_, seeds)| seeds.len() > 1).map(|(url, _)| url).collect();
        Ok(Self {
            key: rand::random(),
            seed_parameters: parameters.finish()?,
            ambiguous,
            seeds_with_parameters: with_parameters.into_inner(),
        })
    }

    /// The URL as it may be published. It loses its fragment, where a server may have put a token.
    pub(super) fn url<'a>(&self, url: &'a str) -> Result<Cow<'a, str>> {
        let has_scheme = |scheme: &str| url.get(..scheme.len()).is_some_and(|start| start.eq_ignore_ascii_case(scheme));
        // A Location that is no web URL may be anything, such as a mail address or a path on the server.
        if !has_scheme("http://") && !has_scheme("https://") {
            return Ok(self.hash(url).into());
        }
        let url = iri::without_fragment(url);
        if !url.contains(['@', '?', ';', '(']) {
            return Ok(url.into());
        }
        let without_user = without_user(url);
        let mut public = replace(&PARAMETERS, &without_user, |found| {
            Ok(match self.seed_parameters.get(parameter_key(found))? {
                Some(_) => found.into(),
                None => format!("{}{}", found[..1].replace('(', ""), self.hash(&iri::normalize_escapes(found))),
            })
        })?;
        // Two seeds must not become one, or the counts of distinct IRIs would change.
        if without_user != url && self.ambiguous.contains(&*without_user) {
            public = format!("{public}#{}", self.hash(url));
        }
        Ok(public.into())
    }

    /// A user's own text, with the URLs in it as they may be published.
    pub(super) fn text(&self, text: &str) -> Result<String> {
        replace(&URL_IN_TEXT, &without_user(text), |url| {
            let fragment = &url[iri::without_fragment(url).len()..];
            Ok(self.url(url)?.into_owned() + if fragment.contains('=') { "" } else { fragment })
        })
    }

    fn hash(&self, text: &str) -> String {
        let mut hash = Sha256::new();
        hash.update(&self.key);
        hash.update(text.as_bytes());
        format!("redacted-{}", HEXLOWER.encode(&hash.finish()[..10]))
    }
}

pub(super) fn without_user(text: &str) -> Cow<'_, str> {
    USER_PART.replace_all(text, "//")
}

fn parameter_key(parameters: &str) -> u128 {
    Index::key(&iri::normalize_escapes(parameters))
}

/// As [`Regex::replace_all`], with a replacement that can fail.
fn replace(pattern: &Regex, text: &str, replacement: impl Fn(&str) -> Result<String>) -> Result<String> {
    let mut replaced = String::with_capacity(text.len());
    let mut copied = 0;
    for found in pattern.find_iter(text) {
        replaced += &text[copied..found.start()];
        replaced += &replacement(found.as_str())?;
        copied = found.end();
    }
    Ok(replaced + &text[copied..])
}
