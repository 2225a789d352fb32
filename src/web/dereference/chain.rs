//! Following redirects, with cookies that live for one chain.

use cookie_store::CookieStore;
use http::header::SET_COOKIE;
use url::Url;

use super::web::{Web, WebReply};
use crate::failure::{Failure, FailureDetails, Phase};
use crate::iri::Iri;
use crate::pinguin::{Member, Via};
use crate::response::{Response, resolve_location};
use crate::study::rows::Purpose;

/// These are the least that RFC 6265 asks a client to keep.
const COOKIES_PER_RESPONSE: usize = 50;
const COOKIE_BYTES: usize = 4096;

/// The state of one chain.
pub struct Chain {
    purpose: Purpose,
    max_redirects: u32,
    cookies: Option<Box<CookieStore>>,
}

/// What a request held, beside its URL in normal form.
#[derive(PartialEq)]
struct Sent {
    /// The path and query, as the server spelt them.
    target: String,
    cookie: Option<String>,
}

/// Where a series of redirects ended. It has a reply, a problem, or both.
pub struct Landing {
    /// The first URL and each that was followed.
    pub members: Vec<Member>,
    pub reply: Option<WebReply>,
    pub problem: Option<FailureDetails>,
}

impl Landing {
    /// The last URL that was followed.
    pub fn url(&self) -> &Iri {
        &self.members[self.members.len() - 1].iri
    }
}

impl Chain {
    /// A chain for an IRI itself (`Fetch`), or for a purpose that all of its exchanges then have.
    pub fn new(purpose: Purpose, max_redirects: u32) -> Self {
        Self { purpose, max_redirects, cookies: None }
    }

    /// Asks for a URL, and follows its redirects.
    pub async fn follow(&mut self, web: &mut impl Web, url: &Iri, via: Via) -> anyhow::Result<Landing> {
        let first = Member { iri: url.clone().without_fragment(), via };
        let mut sent = vec![Sent { target: url.target().into(), cookie: self.cookie(url) }];
        let mut landing = Landing { members: vec![first], reply: None, problem: None };
        loop {
            let Member { iri: url, via } = &landing.members[sent.len() - 1];
            let Sent { target, cookie } = &sent[sent.len() - 1];
            let reply = match web.get_as_spelt(url, target, self.purpose(*via), cookie.as_deref()).await {
                Ok(reply) => reply,
                Err(miss) => return Ok(Landing { problem: Some(miss.problem()?), ..landing }),
            };
            self.keep_cookies(url, &reply.response);
            if !reply.response.is_redirect() {
                return Ok(Landing { problem: reply.problem.clone(), reply: Some(reply), ..landing });
            }
            match self.next(&landing.members, &sent, &reply.response) {
                Ok((member, request)) => {
                    landing.members.push(member);
                    sent.push(request);
                }
                Err(problem) => return Ok(Landing { problem: Some(problem), reply: Some(reply), ..landing }),
            }
        }
    }

    fn next(&self, members: &[Member], sent: &[Sent], response: &Response) -> Result<(Member, Sent), FailureDetails> {
        let problem = |failure: Failure, detail: String| failure.at(Phase::Redirect, detail);
        let location = response.location().ok_or_else(|| {
            problem(Failure::RedirectWithoutLocation, format!("a {} with no Location", response.status))
        })?;
        let invalid =
            |why| problem(Failure::InvalidRedirect, format!("{why}: {:.200}", String::from_utf8_lossy(location)));
        let last = members.len() - 1;
        let (iri, target) = resolve_location(&members[last].iri, &sent[last].target, location).map_err(invalid)?;
        let iri = iri.without_fragment();
        let request = Sent { target, cookie: self.cookie(&iri) };
        // Some sites send a first visit back once to where it came from, so only a third request is a loop.
        if members.iter().zip(sent).filter(|(member, sent)| member.iri == iri && **sent == request).count() >= 2 {
            return Err(problem(Failure::RedirectLoop, format!("back to {:.200}", iri.as_str())));
        }
        if members.len() > self.max_redirects as usize {
            return Err(problem(Failure::TooManyRedirects, format!("more than {} redirects", self.max_redirects)));
        }
        Ok((Member { iri, via: Via::of_status(response.status) }, request))
    }

    fn purpose(&self, via: Via) -> Purpose {
        match (self.purpose, via) {
            (Purpose::Fetch, via) if via.is_redirect() => Purpose::Redirect,
            (Purpose::Fetch, Via::Refresh) => Purpose::Refresh,
            (Purpose::Fetch, Via::Alternate) => Purpose::Alternate,
            (purpose, _) => purpose,
        }
    }

    fn cookie(&self, url: &Iri) -> Option<String> {
        let cookies = self.cookies.as_ref()?;
        let url = Url::parse(url.as_str()).ok()?;
        // Sorted, so that the same cookies always make the same header.
        let mut pairs: Vec<_> =
            cookies.get_request_values(&url).map(|(name, value)| format!("{name}={value}")).collect();
        pairs.sort();
        (!pairs.is_empty()).then(|| pairs.join("; "))
    }

    fn keep_cookies(&mut self, url: &Iri, response: &Response) {
        let mut values =
            response.headers.get_all(SET_COOKIE).iter().filter(|value| value.len() <= COOKIE_BYTES).peekable();
        let Some(url) = values.peek().and_then(|_| Url::parse(url.as_str()).ok()) else { return };
        for value in values.take(COOKIES_PER_RESPONSE) {
            // A cookie that is malformed, or for another site, is passed over.
            let _ = self.cookies.get_or_insert_default().parse(&String::from_utf8_lossy(value.as_bytes()), &url);
        }
    }
}
