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
pub(super) enum Format {
    NTriples,
    NQuads,
    Turtle,
    TriG,
    RdfXml,
    JsonLd,
}

pub(super) const FORMATS: Odds<Format> = &[
    (15, Format::NTriples),
    (3, Format::NQuads),
    (33, Format::Turtle),
    (3, Format::TriG),
    (34, Format::RdfXml),
    (12, Format::JsonLd),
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
pub(super) enum Target {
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
pub(super) enum Health {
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
    Forwards(Target),
}

/// The weights add up to 1,000.
pub(super) const HEALTH: Odds<Health> = &[
    (488, Health::Alive),
    (10, Health::OldTls),
    (10, Health::Emptied),
    (5, Health::Vocabulary),
    (150, Health::Unregistered),
    (10, Health::NoAddress),
    (15, Health::BrokenDns),
    (50, Health::Unanswered),
    (45, Health::Refuses),
    (25, Health::Hangs),
    (12, Health::Resets),
    (3, Health::NotHttp),
    (8, Health::BadTls(Certificate::Expired)),
    (6, Health::BadTls(Certificate::WrongName)),
    (4, Health::BadTls(Certificate::SelfSigned)),
    (4, Health::BadTls(Certificate::Missing)),
    (6, Health::Intranet),
    (18, Health::BansRobots),
    (6, Health::BrokenRobots),
    (3, Health::Maintenance),
    (3, Health::Throttles),
    (28, Health::Parked),
    (10, Health::Shell),
    (10, Health::Walled(Wall::Challenge(403))),
    (3, Health::Walled(Wall::Challenge(503))),
    (3, Health::Walled(Wall::Challenge(200))),
    (2, Health::Walled(Wall::Challenge(202))),
    (5, Health::Walled(Wall::SignIn)),
    (3, Health::Walled(Wall::Consent)),
    (6, Health::Archived),
    (20, Health::Forwards(Target::Repository)),
    (3, Health::Forwards(Target::Slow)),
    (10, Health::Forwards(Target::Seller)),
    (7, Health::Forwards(Target::Unregistered)),
    (8, Health::Forwards(Target::Refusing)),
    (1, Health::Forwards(Target::Silent)),
];

/// The ways in which a living site dies. Each makes all of its pages rotten.
pub(super) const DEATHS: Odds<Health> = &[
    (42, Health::Unregistered),
    (3, Health::NoAddress),
    (5, Health::Unanswered),
    (12, Health::Refuses),
    (4, Health::Hangs),
    (4, Health::BadTls(Certificate::Expired)),
    (14, Health::Parked),
    (3, Health::Forwards(Target::Seller)),
    (13, Health::Emptied),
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
pub(super) enum Page {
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

pub(super) const PAGES: Odds<Page> = &[
    (6900, Page::Fine),
    (30, Page::Large),
    (200, Page::Lookalike),
    (1900, Page::Missing),
    (120, Page::Withdrawn(Missing::SentHome("/"))),
    (100, Page::Withdrawn(Missing::Apology)),
    (100, Page::Status(410)),
    (250, Page::Status(403)),
    (200, Page::Status(500)),
    (60, Page::Status(503)),
    (30, Page::Empty),
    (30, Page::CutShort),
    (4, Page::Huge),
    (10, Page::FalseGzip),
    (25, Page::Loop),
    (6, Page::EndlessRedirects),
    (10, Page::NoLocation),
    (20, Page::ToFtp),
    (5, Page::ToMailPort),
];

/// The ways in which a page of a living site dies.
pub(super) const PAGE_DEATHS: Odds<Page> = &[
    (16, Page::Missing),
    (1, Page::Status(410)),
    (2, Page::Withdrawn(Missing::SentHome("/"))),
    (1, Page::Status(500)),
];
