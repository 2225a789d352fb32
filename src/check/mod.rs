//! The publisher's debugger: dereferences a few IRIs as a crawl would, and explains each result.

mod advice;
mod explain;
mod naming;

use anyhow::Result;
use futures_util::{StreamExt, TryStreamExt};
use http::header::ACCEPT;
use http::{HeaderMap, HeaderValue};

use crate::iri::Iri;
use crate::rdf::Format;
use crate::web::client::{Attempt, Client, Settings, deserves_retry};

/// IRIs that are checked at once.
const AT_ONCE: usize = 64;

/// What `--matrix` asks for: a name, the Accept header, and the format that should come back.
const MATRIX: [(&str, &str, Option<Format>); 7] = [
    ("N-Triples", "application/n-triples", Some(Format::NTriples)),
    ("N-Quads", "application/n-quads", Some(Format::NQuads)),
    ("Turtle", "text/turtle", Some(Format::Turtle)),
    ("TriG", "application/trig", Some(Format::TriG)),
    ("RDF/XML", "application/rdf+xml", Some(Format::RdfXml)),
    ("JSON-LD", "application/ld+json", Some(Format::JsonLd)),
    ("browser", "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8", None),
];

/// The result for one IRI. Its `Display` explains it.
pub struct Checked {
    /// As it was given, with its fragment.
    pub iri: Iri,
    /// With the usual Accept header.
    pub attempt: Attempt,
    /// With each other one, if the matrix was asked for.
    pub matrix: Vec<Variant>,
}

/// The result for one Accept header of the matrix.
pub struct Variant {
    pub name: &'static str,
    pub accept: &'static str,
    wanted: Option<Format>,
    pub attempt: Attempt,
}

impl Checked {
    /// What the publisher should change, the gravest first.
    pub fn fixes(&self) -> Vec<String> {
        let broken = self
            .matrix
            .iter()
            .filter_map(|variant| Some((variant.accept, variant.verdict().strip_prefix("BROKEN: ")?)));
        let broken = broken.map(|(accept, fault)| format!("With `Accept: {accept}` the answer has a fault: {fault}."));
        advice::fixes(&self.iri, &self.attempt.ending).into_iter().chain(broken).collect()
    }
}

impl Variant {
    /// A word on how the server took this Accept header.
    pub fn verdict(&self) -> &'static str {
        advice::verdict(self)
    }
}

/// Checks IRIs, and hands on each result in their order.
pub fn run(iris: &[Iri], settings: &Settings, matrix: bool, mut each: impl FnMut(Checked) -> Result<()>) -> Result<()> {
    let client = Client::new(settings, &crate::io::progress::Monitor::stderr())?;
    let checks = futures_util::stream::iter(iris).map(|iri| check(&client, iri, settings.retries.unwrap_or(0), matrix));
    client.block_on(
        "the check is incomplete",
        checks.buffered(AT_ONCE).try_for_each(|checked| std::future::ready(each(checked))),
    )
}

async fn check(client: &Client, asked: &Iri, retries: u32, matrix: bool) -> Result<Checked> {
    let iri = &asked.clone().without_fragment();
    let attempt = ask(client, iri, HeaderMap::new(), retries).await?;
    let mut variants = Vec::new();
    // Where not even the first request is answered, no Accept header matters.
    let answers = attempt.steps.iter().any(|step| step.hop.purpose.is_own() && step.hop.status.is_some());
    for (name, accept, wanted) in MATRIX.into_iter().filter(|_| matrix && answers) {
        let headers = HeaderMap::from_iter([(ACCEPT, HeaderValue::from_static(accept))]);
        variants.push(Variant { name, accept, wanted, attempt: ask(client, iri, headers, retries).await? });
    }
    Ok(Checked { iri: asked.clone(), attempt, matrix: variants })
}

async fn ask(client: &Client, iri: &Iri, headers: HeaderMap, retries: u32) -> Result<Attempt> {
    let mut attempt = client.visit(headers.clone()).attempt(iri).await?;
    while attempt.request.attempts as u32 <= retries && deserves_retry(attempt.request.status, attempt.request.failure)
    {
        let mut next = client.visit(headers.clone()).again().attempt(iri).await?;
        next.request.attempts += attempt.request.attempts;
        next.steps.splice(..0, attempt.steps);
        attempt = next;
    }
    Ok(attempt)
}
