//! `ldhealth serve`

use std::collections::BTreeSet;
use std::fmt::Write as _;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use ldhealth::identity::Folder;
use ldhealth::rdf::{self, NoContexts, Options, ParseResult};

use crate::support::{Running, Scratch, chromium, fixture, same_as};

const EN: &str = r#"@prefix : <http://x.test/> .
:en <http://www.w3.org/2000/01/rdf-schema#label> "Tower </title><script>document.title = 'ran'</script>"@en ;
    :height 324 ; :city :paris ; :site <javascript:alert(1)> ; :built [ :year 1889 ] ; <http://x.test/2010> "odd" ;
    :code "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa" .
:paris :height 35 ."#;
const DE: &str = "@prefix : <http://x.test/> . :de :height 300 ; :city :paris .";

struct Served {
    scratch: Scratch,
    address: String,
    _process: Running,
}

struct Answer {
    status: u16,
    head: String,
    body: String,
}

fn fused(english: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("same.nt", same_as("en=de"));
    scratch.write("english.ttl", english);
    scratch.write("german.ttl", DE);
    scratch.run(&["identity", "same.nt", "english.ttl", "-o", "ids", "--namespace", "http://id.test/global/"]);
    scratch.run(&["fuse", "english.ttl", "german.ttl", "--identity", "ids", "-o", "fused"]);
    scratch
}

impl Served {
    fn start(scratch: Scratch) -> Self {
        let arguments = ["serve", "fused", "--identity", "ids", "--listen", "127.0.0.1:0"];
        let mut process = Running::start(&mut scratch.command(&arguments));
        let url = BufReader::new(process.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { scratch, address: url["http://".len()..].trim_end_matches('/').into(), _process: process }
    }

    fn send(&self, start: &str, headers: &str) -> Answer {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        write!(stream, "{start} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n").unwrap();
        let mut text = String::new();
        stream.read_to_string(&mut text).unwrap();
        let (head, body) = text.split_once("\r\n\r\n").unwrap();
        Answer { status: head[9..12].parse().unwrap(), head: head.into(), body: body.into() }
    }

    fn get(&self, path: &str, accept: &str) -> Answer {
        self.send(&format!("GET {path}"), &format!("Host: {}\r\nAccept: {accept}", self.address))
    }

    fn follow(&self, path: &str, accept: &str) -> Answer {
        let answer = self.get(path, accept);
        match answer.header("location") {
            Some(location) => self.follow(location, accept),
            None => answer,
        }
    }

    /// The base58 digits of the singleton ID of each member of a cluster, the cluster's own first.
    fn digits(&self, iri: &str) -> Vec<String> {
        let folder = Folder::open(&self.scratch.path("ids")).unwrap();
        let members = folder.lookup(&[iri.into()]).unwrap().remove(0);
        let global_iris = members.iter().map(|member| folder.manifest.namespace.iri(member.singleton_id as u32));
        global_iris.map(|iri| iri.rsplit('/').next().unwrap().into()).collect()
    }
}

impl Answer {
    fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }

    /// The statements about things with a global IRI, without those that lead to a blank node.
    fn asserted(&self) -> BTreeSet<String> {
        let label = self.header("content-type");
        let document =
            rdf::read(self.body.as_bytes(), label, "http://b.test/", &Options::default(), &NoContexts).unwrap();
        assert_eq!(document.result, ParseResult::Clean, "{}", self.body);
        let lines = document.statements.as_nquads().lines().filter(|line| !line.contains("_:"));
        lines.map(|line| line.split_once(' ').unwrap().1.replace("http://x.test/", "")).collect()
    }
}

#[test]
fn ids_lead_to_documents_and_merged_ones_to_their_cluster() {
    let served = Served::start(fused(EN));
    let [cluster, merged] = &served.digits("http://x.test/de")[..] else { panic!("the cluster has two members") };
    let leads = |path: &str, accept| {
        let answer = served.get(path, accept);
        (answer.status, answer.header("location").unwrap_or_default().to_owned())
    };
    assert_eq!(leads(&format!("/id/{cluster}"), "text/html"), (303, format!("/doc/{cluster}.html")));
    assert_eq!(leads(&format!("/global/{cluster}"), "*/*"), (303, format!("/doc/{cluster}.ttl")));
    assert_eq!(leads(&format!("/id/{merged}"), "*/*"), (301, format!("/id/{cluster}")));
    assert_eq!(leads(&format!("/global/{merged}"), "*/*"), (301, format!("/global/{cluster}")));
    assert_eq!(leads("/lookup?iri=HTTP://X.test:80/d%2565", "*/*"), (303, format!("/id/{cluster}")));
    assert_eq!(leads(&format!("/id/{cluster}"), "image/png").0, 406);
    assert_eq!(served.get(&format!("/id/{cluster}"), "*/*").header("vary"), Some("Accept"));
    let past_the_end = format!("/doc/{cluster}.ttl?page=2");
    for path in ["/id/zzzzz", "/id/", "/id/0", "/doc/../manifest.json", "/lookup?iri=http://x.test/no", &past_the_end] {
        assert_eq!(leads(path, "*/*").0, 404, "{path}");
    }
    assert_eq!(served.send("POST /", "Host: localhost").status, 405);
    assert_eq!(served.send("GET /", "Host: id.test").status, 200);
    assert_eq!(served.send("GET /", "Host: rebound.test").status, 421);
}

#[test]
fn every_syntax_asserts_the_chosen_values_and_names_the_sources_of_all() {
    let served = Served::start(fused(EN));
    let get = |accept| served.follow("/lookup?iri=http://x.test/de", accept);
    let triples = get("application/n-triples");
    let mut asserted = triples.asserted();
    let integer = "^^<http://www.w3.org/2001/XMLSchema#integer> .";
    assert!(asserted.contains(&format!("<height> \"324\"{integer}")), "{asserted:?}");
    assert!(asserted.contains("<http://www.w3.org/2002/07/owl#sameAs> <de> ."));
    assert!(!asserted.iter().any(|line| line.contains("\"300\"")));
    let overruled = triples.body.lines().find(|line| line.contains("#object> \"300\"")).unwrap();
    let node = overruled.split(' ').next().unwrap();
    assert!(triples.body.contains(&format!("{node} <http://purl.org/dc/elements/1.1/source> \"german\" .")));
    assert!(triples.body.contains(&format!("<http://x.test/year> \"1889\"{integer}")));
    for accept in ["text/turtle", "application/ld+json", "application/n-quads", "application/trig"] {
        assert_eq!(get(accept).asserted(), asserted, "{accept}");
    }
    let xml = get("application/rdf+xml");
    assert!(asserted.remove("<2010> \"odd\" .") && xml.body.contains("cannot spell 1 more"));
    assert_eq!(xml.asserted(), asserted);
}

#[test]
fn the_page_shows_sources_and_keeps_data_as_text() {
    let page = Served::start(fused(EN)).follow("/lookup?iri=http://x.test/en", "text/html").body;
    assert!(page.contains("english, german") && page.contains("german <span class=\"overruled\">"), "{page}");
    assert!(page.contains("Members of the cluster (2)") && page.contains("<s><bdi>300</bdi></s>"));
    assert!(!page.contains("<script") && !page.contains("href=\"javascript"));
}

#[test]
fn every_subject_of_a_large_folder_is_found_and_a_long_description_comes_in_pages() {
    let mut english = String::from("@prefix : <http://x.test/> .\n");
    (0..150_000).for_each(|number| writeln!(english, ":t{} :p {number} .", number % 30_000).unwrap());
    (0..12_000).for_each(|number| writeln!(english, ":en :p {number} .").unwrap());
    let served = Served::start(fused(&english));
    let values = |answer: &Answer| answer.asserted().iter().filter(|line| line.starts_with("<p>")).count();
    for thing in (0..30_000).step_by(307) {
        let answer = served.follow(&format!("/lookup?iri=http://x.test/t{thing}"), "application/n-triples");
        assert!(values(&answer) == 5 && answer.body.contains(&format!("\"{thing}\"")), "{thing}");
    }
    let first = served.follow("/lookup?iri=http://x.test/en", "application/n-triples");
    let second = served.get(first.header("link").unwrap()[1..].split('>').next().unwrap(), "*/*");
    assert_eq!((values(&first) + values(&second), second.header("link")), (12_000, None));
}

#[test]
fn folders_of_the_last_release_are_served() {
    let scratch = Scratch::new();
    for (stored, name) in [("fused-1", "fused"), ("identity-1", "ids")] {
        std::os::unix::fs::symlink(fixture(stored), scratch.path(name)).unwrap();
    }
    let answer = Served::start(scratch).follow("/lookup?iri=http://x.test/Bj%25C3%25B6rk", "text/html");
    assert!(
        answer.body.contains("<h1><bdi>Björk</bdi></h1>") && answer.body.contains("(overruled)"),
        "{}",
        answer.body
    );
}

#[test]
fn other_ids_than_those_that_were_fused_are_refused() {
    let scratch = fused(EN);
    scratch.write("more.nt", same_as("en=paris de=paris"));
    scratch.run(&["identity", "more.nt", "--previous", "ids", "-o", "ids"]);
    let refusal = || scratch.exits(1, &["serve", "fused", "--identity", "ids"]).stderr;
    assert!(refusal().contains("fused was fused with other IDs than those in ids"));
    std::fs::remove_file(scratch.path("fused/manifest.json")).unwrap();
    assert!(refusal().contains("fused was fused with other IDs than those in ids"));
    assert!(scratch.exits(1, &["serve", "ids", "--identity", "ids"]).stderr.contains("ids is not a fused folder"));
}

#[test]
#[ignore = "needs Chromium; run by `make test-tools`"]
fn with_tools_the_served_page_fits_a_phone_and_runs_no_data() {
    let served = Served::start(fused(EN));
    let path = "/lookup?iri=http://x.test/en";
    let shown = chromium(&served.scratch, "--dump-dom", format!("http://{}{path}", served.address));
    assert!(shown.contains("<title>Tower &lt;/title&gt;") && shown.contains("(overruled)"), "{shown}");
    // A page of another origin cannot be measured, so this measures a saved copy.
    served.scratch.write("saved.html", served.follow(path, "text/html").body);
    let phone = r#"<iframe src="saved.html" style="width: 360px; height: 700px; border: 0" onload="
        const page = this.contentDocument, root = page.documentElement;
        document.title = [root.scrollWidth <= root.clientWidth, page.scripts.length].join(' ');"></iframe>"#;
    let measured = chromium(&served.scratch, "--dump-dom", served.scratch.write("phone.html", phone));
    assert!(measured.contains("<title>true 0</title>"), "{measured}");
}
