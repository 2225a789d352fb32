use itertools::Itertools;
use ldhealth::sim::{Reply, Scripted, Site, http};
use ldhealth::study::rows::{Hop, Request};

use crate::support::{Scratch, or_dash, rows};
use crate::web::{Trial, crawl, linking_to};

fn crawled(flags: &[&str]) -> Scratch {
    let old = http("b.test", "/old");
    let mention = http("b.test", "/mention");
    let graphs = "<g1> { <> <http://v.test/p> 1 } <g2> { <> <http://v.test/p> 1, \"line\\nend\" }";
    let located = Reply::new(200, &[("Content-Location", "/graphs.trig"), ("Content-Type", "a b")], graphs);
    let start = Site::always(linking_to(&[format!("{old}#it"), mention.clone()]))
        .route("/same", Reply::redirect(302, "/1"))
        .route("/graphs", located)
        .route("/token", Reply::status(498))
        .route("/loop", Reply::redirect(302, "/loop"));
    let moved = Site::always(Reply::about(""))
        .route("/old", Reply::redirect(301, "/older"))
        .route("/older", Reply::redirect(308, "/new"))
        .route("/mention", Reply::redirect(301, "/mentioned"))
        .route("/mentioned", Reply::ok("text/turtle", "<other> <http://v.test/p> <> ."));
    let scratch = Scratch::new();
    let web = Scripted::start([("a.test", start), ("b.test", moved)]).unwrap();
    scratch.write(
        "s.txt",
        ["/1", "/2", "/same", "/graphs", "/token", "/loop"].map(|path| http("a.test", path)).join("\n"),
    );
    scratch.run(&["seeds", "s.txt", "-o", "study"]);
    crawl(&scratch, &web, &[&["--depth", "1"], flags].concat());
    scratch
}

#[test]
fn btc_has_each_document_once_with_its_own_blank_nodes() {
    let scratch = crawled(&[]);
    assert!(
        scratch.run(&["export", "btc", "study", "-o", "btc"]).stdout.starts_with("10 quads in 5 documents from 2 ")
    );
    let data = scratch.read_unpacked("btc/data-0.nq.gz");
    let quads: Vec<_> = oxttl::NQuadsParser::new().for_slice(&data).try_collect().unwrap();
    let graphs = quads.iter().map(|quad| quad.graph_name.to_string()).dedup_with_count().collect_vec();
    assert_eq!(
        graphs,
        [(3, "/1"), (3, "/2"), (2, "/graphs")].map(|(count, path)| (count, format!("<{}>", http("a.test", path))))
    );
    assert_eq!(quads.iter().filter(|quad| quad.subject.is_blank_node()).map(|quad| &quad.subject).unique().count(), 2);
    let gzipped = scratch.path("btc/data-0.nq.gz").metadata().unwrap().len();
    assert_eq!(scratch.read("btc/stats.csv").lines().nth(1).unwrap(), format!("0,{gzipped},{},8,3,1", data.len()));
    let located = format!("<{}> <{}> .\n", http("a.test", "/graphs"), http("a.test", "/graphs.trig"));
    assert!(scratch.read_unpacked("btc/redirects-0.nx.gz").contains(&located));
    assert!(scratch.read_unpacked("btc/access-0.log.gz").lines().all(|line| line.split_whitespace().count() == 10));
    let void =
        scratch.run(&["parse", "btc/void.ttl", "--strict", "--media-type", "text/turtle", "--base", "http://x.test/"]);
    assert!(
        void.stdout
            .contains("<http://x.test/#round-1> <http://rdfs.org/ns/void#dataDump> <http://x.test/data-1.nq.gz>")
    );

    scratch.run(&["export", "btc", "study", "-o", "bites", "--bite-size", "1B"]);
    assert_eq!((0..3).map(|bite| scratch.read_unpacked(&format!("bites/data-0-{bite}.nq.gz"))).join(""), data);
    assert!(!scratch.path("bites/data-0.nq.gz").exists());
}

#[test]
fn btc_counts_classes_properties_and_vocabularies_by_documents_and_domains() {
    let typed = |class: &str| {
        Reply::ok("text/turtle", format!("<> a <{class}> . <#b> a <{class}> ; <http://v.test/p> \"a <b> c\" ."))
    };
    let wide = || Site::always(typed("http://v.test/Wide")).route("/2", typed("http://w.test/ns#Narrow"));
    let sites = ["a.test", "www.a.test", "b.test"].map(|host| (host, wide()));
    let seeds = [("a.test", "/1"), ("a.test", "/2"), ("www.a.test", "/2"), ("www.a.test", "/3"), ("b.test", "/1")];
    let trial = Trial::new(sites, seeds.map(|(host, path)| http(host, path)));
    trial.crawl(&[]);
    let scratch = trial.scratch;
    scratch.run(&["export", "btc", "study", "-o", "btc"]);

    let rdf = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
    let classes = "class,quads,documents,plds\nhttp://v.test/Wide,6,3,2\nhttp://w.test/ns#Narrow,4,2,1\n";
    assert_eq!(scratch.read("btc/classes.csv"), classes);
    let properties = format!("property,quads,documents,plds\n{rdf}type,10,5,2\nhttp://v.test/p,5,5,2\n");
    assert_eq!(scratch.read("btc/properties.csv"), properties);
    let vocabularies = format!("http://v.test/,11,5,2\n{rdf},10,5,2\nhttp://w.test/ns#,4,2,1\n");
    assert!(scratch.read("btc/vocabularies.csv").ends_with(&vocabularies));
    let void =
        scratch.run(&["parse", "btc/void.ttl", "--strict", "--media-type", "text/turtle", "--base", "http://x.test/"]);
    for statement in ["#class> <http://v.test/Wide>", "#vocabulary> <http://w.test/ns>", "#properties> \"2\""] {
        assert!(void.stdout.contains(statement), "{statement}");
    }
}

#[test]
fn importing_our_export_gives_the_crawl_back() {
    let scratch = crawled(&[]);
    scratch.run(&["export", "btc", "study", "-o", "btc"]);
    let redirects = ["--redirects", "btc/redirects-0.nx.gz", "--redirects", "btc/redirects-1.nx.gz"];
    scratch.run(&[&["import", "btc/access-1.log.gz", "btc/access-0.log.gz", "-o", "again"], &redirects[..]].concat());
    let [before, after] = ["study", "again"].map(|study| {
        let hops = rows::<Hop>(&scratch, study, |row| format!("{} {:?} {:?}", row.url, row.status, row.started_at));
        let requests = rows::<Request>(&scratch, study, |row| {
            format!("{} {:?} {:?} {:?} {}", row.iri, row.status, row.redirects, row.final_url, or_dash(row.failure))
        });
        (hops, requests)
    });
    assert_eq!(before.1.len(), 8);
    assert_eq!(before, after);
}

#[test]
fn the_graph_links_to_cdiris_but_not_to_mentions() {
    let scratch = crawled(&[]);
    scratch.run(&["export", "graph", "study", "-o", "graph"]);
    let graph = scratch.read_unpacked("graph/graph.nq.gz");
    let first = http("a.test", "/1");
    let [old, new, mention] = ["/old", "/new", "/mention"].map(|path| http("b.test", path));
    for target in [format!("{new}#it"), mention.clone()] {
        assert!(graph.contains(&format!("<{first}> <http://v.test/link> <{target}> <{first}> .\n")), "{graph}");
    }
    let pairs = scratch.read("graph/cdiri.csv");
    assert!(
        pairs.starts_with("iri,cdiri\n") && pairs.contains(&format!("\n{old},{new}\n")) && !pairs.contains(&mention)
    );
}

#[test]
fn a_study_without_payloads_is_refused() {
    let scratch = crawled(&["--no-payloads"]);
    assert!(scratch.exits(1, &["export", "btc", "study", "-o", "btc"]).stderr.contains("--no-payloads"));
    assert!(!scratch.path("btc").exists());
}

#[test]
#[ignore = "needs serdi; run by `make test-tools`"]
fn with_tools_serdi_reads_the_export_of_the_demo() {
    let scratch = Scratch::new();
    scratch.run(&["demo", "-o", "study", "--hosts", "100", "--timeout", "3s", "--depth", "1", "--max-per-pld", "5"]);
    for (kind, files) in [("btc", &["data-0", "data-1"][..]), ("graph", &["graph"])] {
        scratch.run(&["export", kind, "study", "-o", kind]);
        let data = files.iter().map(|file| scratch.read_unpacked(&format!("{kind}/{file}.nq.gz"))).join("");
        let serdi = std::process::Command::new("serdi")
            .args(["-i", "nquads", "-o", "nquads"])
            .arg(scratch.write("all.nq", &data))
            .output();
        let serdi = serdi.unwrap();
        assert_eq!((serdi.status.code(), String::from_utf8_lossy(&serdi.stderr).as_ref()), (Some(0), ""));
        assert_eq!(String::from_utf8_lossy(&serdi.stdout).lines().count(), data.lines().count().max(1));
    }
}
