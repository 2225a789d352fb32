//! What a publisher can do about a result.

use itertools::Itertools;

use super::naming;
use super::negotiation::{Variant, is_mislabelled, urls_without_vary};
use crate::failure::Failure;
use crate::iri::Iri;
use crate::rdf::{Document, Format, ParseResult};
use crate::verdict::Reason;
use crate::web::client::Attempt;
use crate::web::dereference::Ending;

/// What the publisher of an IRI should change, the gravest first.
///
/// `catch_all` is a name that cannot exist, if the server answered one with a success.
pub fn fixes(asked: &Iri, usual: &Attempt, variants: &[Variant], catch_all: Option<&Iri>) -> Vec<String> {
    let mut fixes = for_ending(asked, &usual.ending);
    let faults = variants.iter().filter_map(|variant| variant.negotiation().fault());
    fixes.extend(faults.unique().map(|fault| {
        let having = variants.iter().filter(|variant| variant.negotiation().fault() == Some(fault));
        let headers = having.map(|variant| format!("`Accept: {}`", variant.accept)).join(" or ");
        let fault = fault.replace("no CDIRI", "it does not describe the IRI");
        format!("With {headers} the answer has a fault: {fault}.")
    }));
    fixes.extend(catch_all.map(|name| {
        format!(
            "The server answers with success for <{name}>, which cannot exist, so a mistyped or withdrawn IRI looks \
             alive. Answer 404 for names that do not exist."
        )
    }));
    fixes.extend(urls_without_vary(usual, variants).into_iter().map(|url| {
        format!(
            "The answer at <{url}> depends on the Accept header and does not say so, so a cache may give one \
             client's format to another. Send `Vary: Accept` with every answer there, redirects included."
        )
    }));
    fixes
}

fn for_ending(asked: &Iri, ending: &Ending) -> Vec<String> {
    // Advice on a page that stands in for the real one would mislead.
    if let Some(fix) = for_reason(ending.judgement.reason) {
        return vec![fix.into()];
    }
    let end = ending.final_url();
    let place = if end == ending.iri() { String::new() } else { format!("The IRI leads to <{end}>. ") };
    if let Some(problem) = &ending.problem {
        return vec![place + for_failure(problem.failure)];
    }
    let mut fixes = Vec::new();
    match (ending.status, ending.document()) {
        (_, Some(document)) => {
            fixes.extend(naming::fix(asked, ending, document));
            fixes.extend(for_document(ending, document));
        }
        (status, None) => fixes.push(place + for_status(status.unwrap_or_default())),
    }
    fixes.extend(
        ending.alternate_problem.as_ref().map(|(url, problem)| format!("The link to RDF at {url} fails: {problem}.")),
    );
    fixes
}

fn for_reason(reason: Reason) -> Option<&'static str> {
    Some(match reason {
        Reason::SameAsControl => {
            "The server gives this answer for any name, and it does not describe this one. Check the IRI's spelling, \
             and describe it; answer 404 for names that do not exist."
        }
        Reason::SentHome => {
            "The IRI leads to the site's home page. Lead it to a description of its own, or answer 404."
        }
        Reason::SentToErrorPage | Reason::SaysNotFound => {
            "The server answers with an error page under a status of success. Describe the IRI, or answer 404."
        }
        Reason::ParkingService | Reason::SaysParked => "The domain is parked. Renew it, or change the links to it.",
        Reason::Challenge => "A test for robots stands before the page. Exempt the IRIs that programs should read.",
        Reason::SignIn | Reason::Consent => "Let clients read the IRI without signing in or giving consent.",
        _ => return None,
    })
}

fn for_failure(failure: Failure) -> &'static str {
    use Failure::*;
    match failure {
        DnsNxdomain => "The host name does not exist. Check its spelling, and that the domain has not lapsed.",
        DnsNoAddress => "Give the host name an A or AAAA record.",
        DnsFailure => "The domain's name servers do not answer properly. Check its delegation and DNSSEC.",
        ConnectRefused => "Nothing listens on that port. Start the server, or redirect to where it is.",
        ConnectUnreachable => "The address cannot be reached. Check the DNS record and the firewall.",
        Timeout => "Answer faster, or check that no firewall drops the request. --timeout sets the limit.",
        ConnectionClosed => "The server hung up early. Check its log, its Content-Length, and any filter for bots.",
        InvalidRedirect => "Make the Location header an http or https URL.",
        TlsCertificate => {
            "Serve a certificate that is in date, names this host, and comes with its intermediates. --ca-file adds a private root."
        }
        TlsHandshake => "Check that this port speaks TLS, for this host name.",
        HttpMalformed => "The reply is not valid HTTP/1. Check the port, and whatever writes the headers and chunks.",
        BadEncoding => "The body is not in the coding that Content-Encoding names.",
        DomainTooSlow | CrawlDelay | TooManyFailures => {
            "The host asks crawlers to wait longer than they will. Lower its Crawl-delay or Retry-After."
        }
        PrivateAddress => {
            "The address is not public. To check a server of your own, allow it, as in --allow-net 127.0.0.1."
        }
        TooLarge => "Serve a smaller document for this IRI. --max-body sets the limit.",
        RobotsDenied => {
            "Allow this URL in robots.txt, for * or for ldhealth. On your own site, --ignore-robots skips that file."
        }
        RobotsUnavailable | RobotsServerError => {
            "Make /robots.txt answer 200 or 404. Crawlers must take a server error there as a ban."
        }
        NotScheduled => {
            "Take the host off the --exclude list or, if the name server refuses it, name another with --dns."
        }
        BlockedPort => "Serve on another port. Browsers refuse this one too.",
        NoRoute => "This machine has no route to the host. If the host has only IPv6, give it an IPv4 address too.",
        RedirectLoop => "Break the circle of redirects.",
        TooManyRedirects => "Redirect straight to the document.",
        RedirectWithoutLocation => "Send a Location header with the redirect.",
        RetryAfterTooLong => "The server turns the request away. Check its rate limit or maintenance mode.",
    }
}

fn for_status(status: u16) -> &'static str {
    match status {
        200 => "The body is empty. Serve a description of the IRI.",
        401 | 403 => "The server refuses the request. Let clients without a login or a browser read it.",
        404 | 410 => "Nothing is served there. Serve a description, or redirect with a 303 to one that exists.",
        406 => {
            "The server refuses an Accept header that lists all RDF types. Offer one of them, and read the header as a list; --matrix asks for each alone."
        }
        429 => "The server keeps asking to slow down. Raise its rate limit.",
        500..=599 => "The server fails on this request. Check its log.",
        _ => "Answer with a 200, or with a redirect that leads to one.",
    }
}

fn for_document(ending: &Ending, document: &Document) -> Vec<String> {
    let result = match document.result {
        ParseResult::Clean => None,
        ParseResult::Partial | ParseResult::Error => {
            Some("Mend the syntax errors. Most clients drop the whole document at the first.")
        }
        ParseResult::Repaired => {
            Some("Mend the markup. It could be read only after a repair that other clients do not make.")
        }
        ParseResult::NoRdf => Some(
            "The body holds no RDF. Serve it by content negotiation, embed JSON-LD with an @context, or add a rel=\"alternate\" link. --extract reads RDFa and Microdata.",
        ),
        ParseResult::ContextUnavailable => Some(
            "A JSON-LD context cannot be fetched from here. Check its URL and this machine's network, write it into the document, or give it with --context URL=FILE.",
        ),
        ParseResult::Limit => Some("The document is nested too deeply, or expands too far. Flatten it."),
    };
    let label = is_mislabelled(document).then(|| {
        let right = document.format.unwrap_or(Format::Html).media_type();
        let label =
            ending.media_type.as_deref().map_or("has no label".into(), |label| format!("is labelled as {label}"));
        format!("The body is {}, but {label}. Send `Content-Type: {right}`.", document.format.map_or("", Format::name))
    });
    result.map(String::from).into_iter().chain(label).collect()
}
