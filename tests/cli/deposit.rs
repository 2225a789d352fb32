use std::path::Path;
use std::process::Command;

use arrow::util::display::array_value_to_string;
use ldhealth::io::output::files;
use ldhealth::sim::{Reply, Scripted, Site, http};
use ldhealth::study::rows::Parse;
use ldhealth::study::{Study, origins, table};

use crate::support::{Scratch, fixture, rows};
use crate::web::crawl;

/// Every file's name and text, and every cell of every table.
fn all_text(path: &Path) -> String {
    let mut text = path.file_name().unwrap().to_string_lossy().into_owned();
    if path.is_dir() {
        text.extend(files(path, "").unwrap().iter().map(|child| all_text(child)));
    } else if path.extension().is_some_and(|extension| extension == "parquet") {
        for column in table::all_batches(path).unwrap().flat_map(|batch| batch.unwrap().columns().to_vec()) {
            let Some(texts) = column.as_any().downcast_ref::<arrow::array::StringArray>() else { continue };
            text.extend((0..column.len()).map(|row| array_value_to_string(texts, row).unwrap() + "\n"));
        }
    } else {
        text += &String::from_utf8_lossy(&std::fs::read(path).unwrap());
    }
    text
}

/// A study in which everything private holds the word "secret".
fn crawled() -> Scratch {
    let with_user = |user: &str, path: &str| http(&format!("{user}@a.test"), path);
    let found = |location: &str| Reply::redirect(302, location);
    let context = r#"{"@context": {"name": "urn:secret:context"}}"#;
    let linking = format!("<> <urn:v:p> <{}> .\nSECRET-ERROR\n", with_user("SECRET", "/found?key=SECRET"));
    let site = Site::always(Reply::about(""))
        .route("/page", Reply::ok("text/html", "<title>SECRET-TITLE</title>SECRET-BODY"))
        .route("/query", Reply::redirect(301, "/next?sid=SECRET#token=SECRET"))
        .route("/session", found("/(S(SECRET))/next;jsessionid=SECRET"))
        .route("/own?id=7", found("/moved?id=7"))
        .route("/user", found(&with_user("me:SECRET", "/next")))
        .route("/mail", found("mailto:SECRET@a.test"))
        .route("/linking", Reply::new(200, &[("Content-Location", "/v?SECRET")], linking))
        .route("/json", Reply::ok("application/ld+json", r#"{"@context": "/context?SECRET", "@id": "", "name": "x"}"#))
        .route("/context?SECRET", Reply::ok("application/ld+json", context));
    let web = Scripted::start([("a.test", site)]).unwrap();
    let paths = ["/page", "/query", "/session", "/own?id=7", "/user", "/mail", "/linking", "/json", "/twice"];
    let seeds = paths
        .map(|path| http("a.test", path))
        .into_iter()
        .chain(["/twice", "/once"].map(|path| with_user("me:SECRET", path)));
    let records = seeds.map(|iri| format!("{iri},2001,SECRET-NOTE,see {}\n", with_user("SECRET", "/x?SECRET")));

    let scratch = Scratch::new();
    let table =
        scratch.write("secret-folder/cited.csv", "url,year,note,source\n".to_owned() + &records.collect::<String>());
    scratch.write("secret-list.txt", "secret-host.test\n");
    scratch.run(&["seeds", table.to_str().unwrap(), "--column", "url", "-o", "study"]);
    let flags = ["--depth", "1", "--contact", "SECRET@uni.test", "--exclude", "secret-list.txt", "--known-good"];
    crawl(&scratch, &web, &[&flags[..], &[&http("secret.test", "/")]].concat());
    scratch
}

#[test]
fn a_deposit_holds_nothing_private_and_gives_the_same_tables() {
    let scratch = crawled();
    let keep = ["--keep", "Year,url", "--keep", "source"];
    scratch.run(&[&["export", "deposit", "study", "-o", "public", "--author", "Lovelace, Ada"], &keep[..]].concat());
    let text = all_text(&scratch.path("public"));
    let leaks: Vec<_> =
        text.lines().filter(|line| line.to_lowercase().contains("secret") || line.contains("/tmp")).collect();
    assert_eq!(leaks, [""; 0]);
    for kept in ["/moved?id=7\n", "/next?redacted-", "/once\n", "/twice\n", "/twice#redacted-", "cited.csv\n"] {
        assert!(text.contains(kept), "{kept}");
    }
    assert_eq!(origins::fields(&Study::open(&scratch.path("public")).unwrap()).unwrap(), ["url", "year", "source"]);
    assert!(scratch.read("public/CITATION.cff").contains(r#"{"family-names":"Lovelace","given-names":"Ada"}"#));
    assert!(scratch.read("public/dictionary.csv").contains("\nrequests,title,text,withheld,"));

    let check = Command::new("sha256sum").args(["--check", "SHA256SUMS"]).current_dir(scratch.path("public")).output();
    let check = check.unwrap();
    assert!(check.status.success() && String::from_utf8_lossy(&check.stdout).contains("manifest.json: OK"));
    scratch.run(&["verify", "public"]);
    for study in ["study", "public"] {
        scratch.run(&["report", study, "-o", &format!("{study}-report")]);
    }
    for name in ["seeds", "status", "exceptions", "linked_data", "population"] {
        let [before, after] =
            ["study", "public"].map(|study| scratch.read(&format!("{study}-report/tables/{name}.csv")));
        assert_eq!(before, after, "{name}");
    }
}

#[test]
fn fields_are_kept_only_by_name_and_hashes_differ_between_deposits() {
    let scratch = crawled();
    let refusal = scratch.exits(1, &["export", "deposit", "study", "-o", "one", "--keep", "yaer"]).stderr;
    assert!(refusal.contains("url, year, note, source") && !scratch.path("one").exists(), "{refusal}");
    let [one, other] = ["one", "other"].map(|name| {
        scratch.run(&["export", "deposit", "study", "-o", name]);
        assert!(origins::fields(&Study::open(&scratch.path(name)).unwrap()).unwrap().is_empty());
        all_text(&scratch.path(name).join("requests"))
    });
    assert_ne!(one, other);
}

#[test]
fn a_study_of_format_1_can_be_deposited_shown_and_labelled_as_simulated() {
    let scratch = Scratch::new();
    assert!(Command::new("cp").arg("-r").arg(fixture("study-1")).arg(scratch.path("old")).status().unwrap().success());
    scratch.run(&["export", "deposit", "old", "-o", "public"]);
    scratch.run(&["verify", "public"]);
    assert!(scratch.read("public/CITATION.cff").contains("Simulated data"));
    let [old, public] = ["old", "public"].map(|name| Study::open(&scratch.path(name)).unwrap());
    for table in ["requests", "hops", "links", "mementos"] {
        assert_eq!(old.count(table).unwrap(), public.count(table).unwrap(), "{table}");
    }
    assert_eq!(public.count("contexts").unwrap(), 0);
    let iri = rows::<Parse>(&scratch, "old", |row| row.iri.to_string()).remove(0);
    assert!(scratch.run(&["show", "old", &iri, "--body"]).stdout.contains("\nBody\n"));
}
