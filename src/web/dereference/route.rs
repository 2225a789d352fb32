//! The way from an IRI to its RDF: redirects, then refreshes, then the links of the page that is reached.

use anyhow::Result;
use http::HeaderMap;

use super::chain::Chain;
use super::ending::{Cdiri, Ending};
use super::page::other_content;
use super::web::Web;
use crate::failure::{Failure, Phase};
use crate::iri::Iri;
use crate::pinguin::{Member, Via};
use crate::study::rows::Purpose;
use crate::verdict::{BodyContent, Evidence, Naming, Redirect};

/// Where a series of redirects and refreshes ended, with what a verdict needs of the last response.
pub(super) struct Arrival {
    pub ending: Ending,
    headers: Option<HeaderMap>,
    /// Set only if the status is not 200.
    other_content: Option<BodyContent>,
}

impl Arrival {
    pub fn content(&self) -> Option<&BodyContent> {
        self.ending.page.as_ref().map(|page| &page.content).or(self.other_content.as_ref())
    }

    pub fn redirects(&self) -> Vec<Redirect<'_>> {
        let status = |via| match via {
            Via::Permanent => 301,
            Via::SeeOther => 303,
            _ => 302,
        };
        let members = self.ending.chain.iter().skip(1);
        members.map(|member| Redirect { status: status(member.via), target: member.iri.as_str() }).collect()
    }

    pub fn evidence<'a>(&'a self, redirects: &'a [Redirect<'a>], naming: Naming) -> Evidence<'a> {
        Evidence {
            seed: self.ending.iri().as_str(),
            redirects,
            status: self.ending.status.map(i32::from),
            failure: self.ending.problem.as_ref().map(|problem| problem.failure),
            headers: self.headers.as_ref(),
            content: self.content(),
            naming,
        }
    }
}

/// One chain in progress. Its caller says of each document whether it has a CDIRI, which ends the search.
pub(super) struct Route {
    chain: Chain,
    max_redirects: u32,
    /// What a browser would show.
    pub page: Arrival,
    /// The best RDF that the page links to.
    pub linked: Option<Ending>,
    /// Linked RDF whose CDIRI the caller is looking for.
    candidate: Option<Ending>,
    links_tried: usize,
}

impl Route {
    /// Asks for an IRI, and follows its redirects.
    pub async fn start(web: &mut impl Web, iri: &Iri, purpose: Purpose, max_redirects: u32) -> Result<Self> {
        let mut chain = Chain::new(purpose, max_redirects);
        let page = arrive(web, &mut chain, &[], iri, Via::Seed).await?;
        Ok(Self { chain, max_redirects, page, linked: None, candidate: None, links_tried: 0 })
    }

    /// The latest document, with the chain that led to it.
    pub fn latest(&self) -> &Ending {
        self.candidate.as_ref().unwrap_or(&self.page.ending)
    }

    /// Takes the CDIRI of [`Self::latest`], and tells whether there is now another document to look at.
    pub async fn advance(&mut self, web: &mut impl Web, cdiri: Option<Cdiri>) -> Result<bool> {
        let is_found = cdiri.is_some();
        match self.candidate.take() {
            Some(candidate) if is_found || self.linked.is_none() => self.linked = Some(Ending { cdiri, ..candidate }),
            Some(_) => {}
            None => {
                self.page.ending.cdiri = cdiri;
                if !is_found && self.refresh(web).await? {
                    return Ok(true);
                }
            }
        }
        Ok(!is_found && self.follow_link(web).await?)
    }

    /// Follows the page's refresh as a 302, and tells whether it did.
    pub async fn refresh(&mut self, web: &mut impl Web) -> Result<bool> {
        let ending = &self.page.ending;
        let Some(target) = ending.page.as_ref().and_then(|page| page.refresh.clone()) else { return Ok(false) };
        // Following a challenge's refresh would be answering the challenge.
        if self.page.evidence(&[], Naming::Absent).is_challenge(web.judge().marks()) {
            return Ok(false);
        }
        let problem = if ending.chain.iter().filter(|member| member.iri == target).count() >= 2 {
            Some(Failure::RedirectLoop.at(Phase::Redirect, format!("refreshes lead back to {target}")))
        } else if ending.chain.len() > self.max_redirects as usize {
            let detail = format!("more than {} redirects and refreshes", self.max_redirects);
            Some(Failure::TooManyRedirects.at(Phase::Redirect, detail))
        } else {
            None
        };
        if problem.is_some() {
            self.page.ending.problem = problem;
            return Ok(false);
        }
        let next = Box::pin(arrive(web, &mut self.chain, &ending.chain, &target, Via::Refresh)).await?;
        // Stored responses may lack the target, and then the page is all that is known.
        let is_followed = next.ending.problem.as_ref().is_none_or(|problem| problem.failure != Failure::NotScheduled);
        if is_followed {
            self.page = next;
        }
        Ok(is_followed)
    }

    /// Tries the page's next links, and tells whether one gave RDF.
    async fn follow_link(&mut self, web: &mut impl Web) -> Result<bool> {
        let from = &mut self.page.ending;
        let links = from.page.as_ref().filter(|_| from.problem.is_none()).map(|page| page.rdf_links.clone());
        for target in links.into_iter().flatten().skip(self.links_tried) {
            self.links_tried += 1;
            let mut linked = Box::pin(arrive(web, &mut self.chain, &from.chain, &target, Via::Alternate)).await?.ending;
            if linked.page.as_ref().is_some_and(|page| page.has_rdf_of_its_own()) {
                self.candidate = Some(linked);
                return Ok(true);
            } else if let Some(problem) = linked.problem.take() {
                from.alternate_problem.get_or_insert((linked.final_url().clone(), problem));
            }
        }
        Ok(false)
    }

    /// The linked RDF if there is any, and otherwise the page.
    pub fn finish(self) -> Ending {
        self.linked.unwrap_or(self.page.ending)
    }
}

/// Asks for a URL after the members in `before`, follows its redirects, and reads the last response.
async fn arrive(web: &mut impl Web, chain: &mut Chain, before: &[Member], url: &Iri, via: Via) -> Result<Arrival> {
    let mut landing = chain.follow(web, url, via).await?;
    let response = landing.reply.as_ref().map(|reply| reply.response.clone());
    let mut page = None;
    let mut content = None;
    match &response {
        Some(response) if response.status == 200 => match web.read(landing.url(), response.clone()).await {
            Ok(read) => page = Some(read),
            Err(miss) => landing.problem = Some(miss.problem()?),
        },
        Some(response) => content = other_content(landing.url(), response),
        None => {}
    }
    landing.members.splice(..0, before.iter().cloned());
    let headers = response.map(|response| response.headers.clone());
    Ok(Arrival { ending: Ending::new(landing, page), headers, other_content: content })
}
