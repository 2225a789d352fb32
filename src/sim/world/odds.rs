//! The kinds of site and page, and how common each is. The weights are invented: they are chosen
//! to look like a real crawl, and measure nothing.

use super::dice::Odds;
use crate::sim::web::Certificate;

/// How a site publishes a thing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    /// RDF at the thing's own IRI.
    Slash,
    /// RDF about the document's IRI plus a fragment.
    Hash,
    /// A 303 to RDF.
    SeeOther,
    /// The seed is an HTML page, which names the RDF behind a 303 IRI as its alternate.
    Alternate,
    /// An HTML page whose Link header says that the RDF describes it.
    Signposted,
    /// An HTML page that refreshes to the RDF at once.
    Refresh,
    /// HTML with JSON-LD about the thing.
    Embedded,
    /// HTML with JSON-LD about a blank node, which only points at the page.
    Mention,
    /// RDF that calls the thing by a URN.
    Urn,
    /// HTML with no RDF.
    Html,
    /// HTML with no RDF at `/news/NUMBER/`, whatever the last segment is.
    AnySlug,
}

pub(super) const STYLES: Odds<Style> = &[
    (9, Style::Slash),
    (8, Style::Hash),
    (11, Style::SeeOther),
    (3, Style::Alternate),
    (1, Style::Signposted),
    (1, Style::Refresh),
    (7, Style::Embedded),
    (6, Style::Mention),
    (6, Style::Urn),
    (42, Style::Html),
    (6, Style::AnySlug),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SiteFormat {
    NTriples,
    NQuads,
    Turtle,
    TriG,
    RdfXml,
    JsonLd,
}

pub(super) const FORMATS: Odds<SiteFormat> = &[
    (15, SiteFormat::NTriples),
    (3, SiteFormat::NQuads),
    (33, SiteFormat::Turtle),
    (3, SiteFormat::TriG),
    (34, SiteFormat::RdfXml),
    (12, SiteFormat::JsonLd),
];

/// Where a site's pages are, seen from its seeds, and what its documents call them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Home {
    /// At http, as listed.
    Http,
    /// At https, as listed.
    Https,
    /// Listed as http and redirected to https, which the documents use.
    Upgraded,
    /// Listed as http and redirected to https, while the documents still say http.
    UpgradedKeepingNames,
    /// Listed as https and served under both schemes, while the documents say http.
    BothSchemes,
    /// Redirected to another host, whose name the documents use.
    Moved,
}

pub(super) const HOMES: Odds<Home> = &[
    (70, Home::Http),
    (10, Home::Https),
    (7, Home::Upgraded),
    (5, Home::UpgradedKeepingNames),
    (3, Home::BothSchemes),
    (5, Home::Moved),
];

/// What a year makes of a site that was at http.
pub(super) const LATER_HOMES: Odds<Home> =
    &[(85, Home::Http), (7, Home::Upgraded), (4, Home::UpgradedKeepingNames), (4, Home::Moved)];

/// A host that many sites redirect to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SharedTarget {
    /// It has taken over their pages.
    Repository,
    /// The same, but it takes half a second over each.
    Slow,
    /// It offers their domains for sale.
    Seller,
    Unregistered,
    Refusing,
    Silent,
}

/// What a site puts between a crawler and its pages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Wall {
    /// A challenge page with this status.
    Challenge(u16),
    /// A redirect to a sign-in form.
    SignIn,
    /// A redirect to a page that asks for consent to cookies.
    Consent,
}

/// The state of a whole site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SiteState {
    Alive,
    /// Alive, on a server with only TLS 1.2 and CBC.
    OldTls,
    /// The server runs, but all of the listed pages are missing.
    Emptied,
    /// Every path leads by a 303 to one vocabulary, which defines only the pages with even numbers.
    Vocabulary,
    Unregistered,
    NoAddress,
    BrokenDns,
    /// No query for its name is ever answered.
    Unanswered,
    Refuses,
    Hangs,
    Resets,
    NotHttp,
    /// It sends its visitors to https, where this awaits them.
    BadTls(Certificate),
    Intranet,
    BansRobots,
    BrokenRobots,
    /// A 503 with a Retry-After of a day.
    Maintenance,
    /// Always a 429, with a short Retry-After.
    Throttles,
    /// Every path says that the domain is for sale or has expired.
    Parked,
    /// Every path gives the same empty page, which a script would fill.
    Shell,
    Walled(Wall),
    /// It redirects to a host of its own whose Crawl-delay is an hour, and which has lost the pages.
    Archived,
    Forwards(SharedTarget),
}

/// The weights add up to 1,000.
pub(super) const HEALTH: Odds<SiteState> = &[
    (488, SiteState::Alive),
    (10, SiteState::OldTls),
    (10, SiteState::Emptied),
    (5, SiteState::Vocabulary),
    (150, SiteState::Unregistered),
    (10, SiteState::NoAddress),
    (15, SiteState::BrokenDns),
    (50, SiteState::Unanswered),
    (45, SiteState::Refuses),
    (25, SiteState::Hangs),
    (12, SiteState::Resets),
    (3, SiteState::NotHttp),
    (8, SiteState::BadTls(Certificate::Expired)),
    (6, SiteState::BadTls(Certificate::WrongName)),
    (4, SiteState::BadTls(Certificate::SelfSigned)),
    (4, SiteState::BadTls(Certificate::Missing)),
    (6, SiteState::Intranet),
    (18, SiteState::BansRobots),
    (6, SiteState::BrokenRobots),
    (3, SiteState::Maintenance),
    (3, SiteState::Throttles),
    (28, SiteState::Parked),
    (10, SiteState::Shell),
    (10, SiteState::Walled(Wall::Challenge(403))),
    (3, SiteState::Walled(Wall::Challenge(503))),
    (3, SiteState::Walled(Wall::Challenge(200))),
    (2, SiteState::Walled(Wall::Challenge(202))),
    (5, SiteState::Walled(Wall::SignIn)),
    (3, SiteState::Walled(Wall::Consent)),
    (6, SiteState::Archived),
    (20, SiteState::Forwards(SharedTarget::Repository)),
    (3, SiteState::Forwards(SharedTarget::Slow)),
    (10, SiteState::Forwards(SharedTarget::Seller)),
    (7, SiteState::Forwards(SharedTarget::Unregistered)),
    (8, SiteState::Forwards(SharedTarget::Refusing)),
    (1, SiteState::Forwards(SharedTarget::Silent)),
];

/// The ways in which a living site dies. Each makes all of its pages rotten.
pub(super) const DEATHS: Odds<SiteState> = &[
    (42, SiteState::Unregistered),
    (3, SiteState::NoAddress),
    (5, SiteState::Unanswered),
    (12, SiteState::Refuses),
    (4, SiteState::Hangs),
    (4, SiteState::BadTls(Certificate::Expired)),
    (14, SiteState::Parked),
    (3, SiteState::Forwards(SharedTarget::Seller)),
    (13, SiteState::Emptied),
];

/// What kind of server a site is on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Hosting {
    /// One with few other sites, or none.
    Own,
    /// A platform, whose one address serves many sites.
    Platform,
    /// A platform that takes connections and never answers.
    SilentPlatform,
    /// A platform that limits the requests to all of its sites together.
    LimitedPlatform,
}

pub(super) const HOSTING: Odds<Hosting> =
    &[(667, Hosting::Own), (288, Hosting::Platform), (15, Hosting::SilentPlatform), (30, Hosting::LimitedPlatform)];

/// What a living site answers for a name that it does not have. All but the first are soft 404s.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Missing {
    NotFound,
    /// A 200 that says so, in the site's language.
    Apology,
    /// A 200 with the same words of welcome for every name.
    Welcome,
    /// The same, with the name and a reference number that differ each time.
    Echo,
    /// A redirect to this home page, which describes itself.
    SentHome(&'static str),
    /// A redirect to an error page that has status 200.
    SentToErrorPage,
}

pub(super) const MISSING: Odds<Missing> = &[
    (75, Missing::NotFound),
    (7, Missing::Apology),
    (5, Missing::Welcome),
    (3, Missing::Echo),
    (4, Missing::SentHome("/")),
    (2, Missing::SentHome("/en/")),
    (1, Missing::SentHome("/index.html")),
    (3, Missing::SentToErrorPage),
];

/// The state of one page of a living site.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum PageState {
    Fine,
    /// An article of up to two megabytes.
    Large,
    /// A living article that has some mark of a dead, parked or walled page.
    Lookalike,
    /// It is treated as any other name that the site does not have.
    Missing,
    /// A soft 404 for this page alone, so that a control gets something else.
    Withdrawn(Missing),
    Status(u16),
    Empty,
    CutShort,
    Huge,
    FalseGzip,
    Loop,
    EndlessRedirects,
    NoLocation,
    ToFtp,
    ToMailPort,
}

pub(super) const PAGES: Odds<PageState> = &[
    (6900, PageState::Fine),
    (30, PageState::Large),
    (200, PageState::Lookalike),
    (1900, PageState::Missing),
    (120, PageState::Withdrawn(Missing::SentHome("/"))),
    (100, PageState::Withdrawn(Missing::Apology)),
    (100, PageState::Status(410)),
    (250, PageState::Status(403)),
    (200, PageState::Status(500)),
    (60, PageState::Status(503)),
    (30, PageState::Empty),
    (30, PageState::CutShort),
    (4, PageState::Huge),
    (10, PageState::FalseGzip),
    (25, PageState::Loop),
    (6, PageState::EndlessRedirects),
    (10, PageState::NoLocation),
    (20, PageState::ToFtp),
    (5, PageState::ToMailPort),
];

/// The ways in which a page of a living site dies.
pub(super) const PAGE_DEATHS: Odds<PageState> = &[
    (16, PageState::Missing),
    (1, PageState::Status(410)),
    (2, PageState::Withdrawn(Missing::SentHome("/"))),
    (1, PageState::Status(500)),
];
