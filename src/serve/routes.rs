//! The answer to each request.

use anyhow::Result;
use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Method, StatusCode};
use indicatif::HumanCount;
use itertools::Itertools;
use url::{Host, Url, form_urlencoded};

use super::graph::FusedGraph;
use super::negotiate::{OFFERED, best_extension};
use super::page::Pages;
use super::syntax;
use crate::ids::{from_base58, to_base58};
use crate::io::progress::Monitor;
use crate::rdf::Format;

type Answer = http::Response<Vec<u8>>;

/// The pages have no script and load nothing, so a browser is told to allow neither.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'";

pub struct Routes {
    graph: FusedGraph,
    pages: Pages,
    /// The namespace, if it is a web address.
    namespace: Option<Url>,
    is_local: bool,
    monitor: Monitor,
}

impl Routes {
    /// `is_local` says that the server listens on loopback.
    pub fn new(graph: FusedGraph, is_local: bool, monitor: Monitor) -> Result<Self> {
        let namespace = Url::parse(graph.namespace().as_str()).ok().filter(Url::has_host);
        Ok(Self { pages: Pages::new(graph.namespace().clone())?, graph, namespace, is_local, monitor })
    }

    pub fn answer(&self, request: &Parts) -> Answer {
        let mut answer = self.route(request).unwrap_or_else(|error| {
            // The cause names local files, so it goes to the operator and not to the client.
            self.monitor.warn(format_args!("{error:#}"));
            server_error()
        });
        let headers = answer.headers_mut();
        headers.insert(header::CONTENT_SECURITY_POLICY, HeaderValue::from_static(CONTENT_POLICY));
        headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
        answer
    }

    fn route(&self, request: &Parts) -> Result<Answer> {
        if !matches!(request.method, Method::GET | Method::HEAD) {
            let answer = self.message(StatusCode::METHOD_NOT_ALLOWED, "This server is read-only.")?;
            return with_header(answer, header::ALLOW, "GET, HEAD");
        }
        if !self.is_meant_for_us(request) {
            let text = "This server answers to its address, to localhost, and to the host of its namespace.";
            return self.message(StatusCode::MISDIRECTED_REQUEST, text);
        }
        let path = request.uri.path();
        let own_prefix = self.namespace.as_ref().map_or("/id/", Url::path);
        if let Some(id) = ["/id/", own_prefix].iter().find_map(|prefix| from_base58(path.strip_prefix(prefix)?)) {
            return match self.graph.cluster_of_id(id)? {
                Some(cluster) if cluster == id => self.see_document(&to_base58(id), request),
                Some(cluster) => {
                    let prefix = path.strip_suffix(&to_base58(id)).unwrap_or("/id/");
                    redirect(StatusCode::MOVED_PERMANENTLY, &format!("{prefix}{}", to_base58(cluster)))
                }
                None => self.not_found(),
            };
        }
        match (path, path.strip_prefix("/doc/")) {
            ("/", _) => self.home(),
            ("/lookup", _) => self.lookup(request),
            (_, Some(file)) => self.document(file, request),
            _ => self.not_found(),
        }
    }

    /// A web page could point its own name at loopback, and so read data that was never published.
    fn is_meant_for_us(&self, request: &Parts) -> bool {
        let Some(host) = request.headers.get(header::HOST).filter(|_| self.is_local) else { return true };
        let Ok(url) = Url::parse(&format!("http://{}", host.to_str().unwrap_or_default())) else { return false };
        let Some(Host::Domain(name)) = url.host() else { return true };
        name == "localhost" || self.namespace.as_ref().and_then(Url::domain) == Some(name)
    }

    fn see_document(&self, digits: &str, request: &Parts) -> Result<Answer> {
        let accept = request.headers.get_all(header::ACCEPT).iter().filter_map(|value| value.to_str().ok()).join(",");
        let answer = match best_extension(&accept) {
            Some(extension) => redirect(StatusCode::SEE_OTHER, &format!("/doc/{digits}.{extension}"))?,
            None => {
                let offered = OFFERED.iter().map(|offer| offer.0.media_type()).join(", ");
                self.message(StatusCode::NOT_ACCEPTABLE, &format!("Ask for one of {offered}."))?
            }
        };
        with_header(answer, header::VARY, "Accept")
    }

    fn document(&self, file: &str, request: &Parts) -> Result<Answer> {
        let named = file.split_once('.').and_then(|(digits, extension)| {
            let &(format, ..) = OFFERED.iter().find(|offer| offer.1 == extension)?;
            let page = parameter(request, "page").map_or(Some(1), |page| page.parse().ok())?;
            Some((from_base58(digits)?, format, extension, page))
        });
        let Some((id, format, extension, page)) = named else { return self.not_found() };
        let Some(cluster) = self.graph.cluster_of_id(id)? else { return self.not_found() };
        if cluster != id {
            return redirect(StatusCode::MOVED_PERMANENTLY, &format!("/doc/{}.{extension}", to_base58(cluster)));
        }
        let Some(description) = self.graph.describe(cluster, page)? else { return self.not_found() };
        let body = match format {
            Format::Html => self.pages.description(&description)?.into_bytes(),
            _ => syntax::write(&description, format)?,
        };
        let answer = with_body(StatusCode::OK, format, body)?;
        if page == description.pages {
            return Ok(answer);
        }
        with_header(answer, header::LINK, &format!("</doc/{file}?page={}>; rel=\"next\"", page + 1))
    }

    fn lookup(&self, request: &Parts) -> Result<Answer> {
        let Some(typed) = parameter(request, "iri") else {
            return self.message(StatusCode::BAD_REQUEST, "Give an IRI, as in /lookup?iri=http://example.org/thing");
        };
        let iri = typed.trim().trim_start_matches('<').trim_end_matches('>');
        // An IRI has no spaces, so one in the query was a plus sign that its writer did not escape.
        match self.graph.cluster_of_iri(&iri.replace(' ', "+"))? {
            Some(cluster) => redirect(StatusCode::SEE_OTHER, &format!("/id/{}", to_base58(cluster))),
            None => self.message(StatusCode::NOT_FOUND, &format!("No cluster holds {iri}.")),
        }
    }

    fn home(&self) -> Result<Answer> {
        let iris = HumanCount(self.graph.iris().into());
        let text = format!("Look up any of {iris} IRIs, to see what the sources say about the thing that it names.");
        with_body(StatusCode::OK, Format::Html, self.pages.message("A fused graph", &text)?.into_bytes())
    }

    fn not_found(&self) -> Result<Answer> {
        self.message(StatusCode::NOT_FOUND, "There is nothing at this address.")
    }

    fn message(&self, status: StatusCode, text: &str) -> Result<Answer> {
        let page = self.pages.message(status.canonical_reason().unwrap_or_default(), text)?;
        with_body(status, Format::Html, page.into_bytes())
    }
}

pub fn server_error() -> Answer {
    let mut answer = Answer::new(b"The server cannot read its data.\n".to_vec());
    *answer.status_mut() = StatusCode::INTERNAL_SERVER_ERROR;
    answer
}

fn parameter(request: &Parts, name: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(request.uri.query()?.as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

fn redirect(status: StatusCode, location: &str) -> Result<Answer> {
    Ok(http::Response::builder().status(status).header(header::LOCATION, location).body(Vec::new())?)
}

fn with_body(status: StatusCode, format: Format, body: Vec<u8>) -> Result<Answer> {
    let media_type = format.media_type();
    let charset = if media_type.starts_with("text/") { "; charset=utf-8" } else { "" };
    let builder = http::Response::builder().status(status).header(header::CONTENT_TYPE, [media_type, charset].concat());
    Ok(builder.body(body)?)
}

fn with_header(mut answer: Answer, name: header::HeaderName, value: &str) -> Result<Answer> {
    answer.headers_mut().insert(name, value.try_into()?);
    Ok(answer)
}
