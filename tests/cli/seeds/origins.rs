//! The records behind the seeds, and what each seed stands for.

use std::path::Path;

use arrow::util::display::array_value_to_string;
use itertools::Itertools;
use ldhealth::study::{Study, origins, table};

use super::{parquet, seed_rows, sorted_iris};
use crate::support::Scratch;

/// The fields' names and types, and then the sorted rows, with a bar between cells.
fn origin_rows(study: &Path) -> Vec<String> {
    let study = Study::open(study).unwrap();
    let schema = origins::schema(&study).unwrap();
    let mut rows = Vec::new();
    for part in origins::parts(&study).unwrap() {
        assert_eq!(table::schema(&part).unwrap(), schema);
        for batch in table::all_batches(&part).unwrap().map(Result::unwrap) {
            let row = |row| batch.columns().iter().map(|column| array_value_to_string(column, row).unwrap()).join("|");
            rows.extend((0..batch.num_rows()).map(row));
        }
    }
    rows.sort();
    let fields =
        schema.fields().iter().skip(5).map(|field| format!("{} {}", field.name(), field.data_type())).join("|");
    [vec![fields], rows].concat()
}

#[test]
fn records_of_all_files_share_one_schema() {
    let scratch = Scratch::new();
    let table = "Cited in 2024\n\nYear;IRI;Zip;Host;zip\n2010;HTTP://a.test/r#top;007;x;1\n;;;;\nn/a;none;;;\n2020;http://b.test/;12;;2\n";
    scratch.write("a.csv", table);
    scratch
        .write("b.bib", "@book{k0, year = 1}\n@article{k1, author = {M{\\\"u}ller}, year = 1999, doi = {10.1000/x}}");
    scratch.write("c.jsonl", "{\"year\": 2001, \"iri\": \"http://c.test/\", \"origin_iri\": true}\n");
    scratch.write("d.txt", "http://d.test/\n");
    scratch.run(&["seeds", "s=a.csv", "s=b.bib", "s=c.jsonl", "s=d.txt", "-o", "study"]);
    let expected = [
        "year Int64|origin_origin_iri Utf8|zip Utf8|origin_host Utf8|zip_5 Int64|entry_type Utf8|citation_key Utf8|\
         author Utf8|doi Utf8|origin_iri Utf8",
        "s|http://a.test/r|HTTP://a.test/r#top|a.csv|1|2010|HTTP://a.test/r#top|007|x|1|||||",
        "s|http://b.test/|http://b.test/|a.csv|3|2020|http://b.test/|12||2|||||",
        "s|http://c.test/|http://c.test/|c.jsonl|1|2001|http://c.test/||||||||true",
        "s|https://doi.org/10.1000/x|10.1000/x|b.bib|2|1999|||||article|k1|Müller|10.1000/x|",
    ];
    assert_eq!(origin_rows(&scratch.path("study")), expected);

    scratch.run(&["seeds", "d.txt", "-o", "list"]);
    assert_eq!(origin_rows(&scratch.path("list")), [""]);
}

#[test]
fn a_biblatex_date_gives_the_year() {
    let scratch = Scratch::new();
    scratch.write(
        "b.bib",
        "@online{k, date = {2019-03-14}, url = {http://a.test/}}\n@misc{l, year = 1, url = {http://b.test/}}",
    );
    scratch.run(&["seeds", "b.bib", "-o", "study"]);
    let years = scratch.run(&["query", "study", "select year from origins order by iri", "--format", "csv"]).stdout;
    assert_eq!(years, "year\n2019\n1\n");
}

#[test]
fn nested_json_keeps_the_fields_of_its_records() {
    let scratch = Scratch::new();
    scratch.write("cloud.json", r#"{"geo": {"example": [{"url": "http://a.test/", "ok": 1}], "domain": "maps"}}"#);
    let binding =
        r#"{"s": {"type": "uri", "value": "http://b.test/"}, "domain": {"type": "literal", "value": "life"}}"#;
    scratch.write("rows.json", format!(r#"{{"results": {{"bindings": [{binding}]}}}}"#));
    scratch.run(&["seeds", "cloud.json", "rows.json", "-o", "study"]);
    let expected = [
        "record_key Utf8|domain Utf8|s Utf8",
        "cloud|http://a.test/|http://a.test/|cloud.json|1|geo|maps|",
        "rows|http://b.test/|http://b.test/|rows.json|1||life|http://b.test/",
    ];
    assert_eq!(origin_rows(&scratch.path("study")), expected);
}

#[test]
fn a_folder_of_parquet_parts_is_one_table() {
    let scratch = Scratch::new();
    scratch.write("links/year=2019/empty.parquet", parquet(&[""; 0]));
    scratch.write("links/year=2020/part-0.snappy.parquet", parquet(&["", "http://a.test/"]));
    scratch.write("links/year=2021/part-0.parquet", parquet(&["none"]));
    scratch.write("links/_temporary/part-0.parquet", parquet(&["http://no.test/"]));
    scratch.write("links/_SUCCESS", "");
    scratch.run(&["seeds", "links", "-o", "study"]);
    let row = "links|http://a.test/|http://a.test/|links/year=2020/part-0.snappy.parquet|2|1|http://a.test/|2020";
    assert_eq!(origin_rows(&scratch.path("study")), ["id Int64|link Utf8|year Int64", row]);
    scratch.write("texts/a.txt", "http://a.test/");
    assert!(scratch.exits(1, &["seeds", "texts", "-o", "other"]).stderr.contains("no .parquet parts"));
}

#[test]
fn weights_and_origins_follow_the_sample_whatever_the_threads_and_memory() {
    let scratch = Scratch::new();
    // Quoted line ends, stray quotes and blank rows fall on the places where the file is cut into chunks.
    let padding = "x".repeat(150);
    let row = |n: usize| format!("{n},\"a\r\n\"\"{padding}\",5\" disk,http://big.test/{}#{}\r\n,,,\r\n", n / 4, n % 4);
    scratch.write("s.csv", "n,note,size,url\r\n".to_owned() + &(1..=8000).map(row).join(""));
    let printed = scratch.run(&["seeds", "s.csv", "-o", "plain", "--cap", "3000"]);
    assert!(printed.stderr.contains("of 1 host with more than 3000 IRIs, only a sample"), "{}", printed.stderr);
    scratch.run_on_threads("5", &["seeds", "s.csv", "-o", "tight", "--cap", "3000", "--memory", "1kB"]);

    let seeds = seed_rows(&scratch.path("plain"));
    let origins = origin_rows(&scratch.path("plain"));
    assert!(seeds == seed_rows(&scratch.path("tight")) && origins == origin_rows(&scratch.path("tight")));
    let cells = origins[1..].iter().map(|row| row.split('|').collect_vec()).collect_vec();
    assert!(cells.len() == 3000 && cells.iter().all(|cells| cells[4] == cells[5]), "each row has its own number");
    let records = cells.iter().counts_by(|cells| cells[1]);
    assert_eq!(records.len(), seeds.len());
    for seed in &seeds {
        let (iri, weight) = seed.rsplit(' ').next_tuple().unwrap();
        assert_eq!(records[iri].to_string(), weight);
    }
}

#[test]
fn other_records_for_the_same_seeds_get_a_warning() {
    let scratch = Scratch::new();
    let run = |year: u32| {
        scratch.write("s.csv", format!("url,year\nhttp://a.test/,{year}\n"));
        scratch.run(&["seeds", "s.csv", "-o", "study"]).stderr
    };
    assert_eq!(run(2010) + &run(2010), "");
    assert!(run(2011).contains("its origins are not these files' records"));
    assert_eq!(sorted_iris(&scratch.path("study")), ["http://a.test/"]);
}

#[test]
fn the_digest_of_seeds_is_that_of_format_1() {
    let scratch = Scratch::new();
    scratch.write("s.csv", "url,year\nhttp://a.test/1#a,1\nhttp://a.test/1#b,2\nhttp://a.test/2,3\nhttp://b.test/,4\n");
    scratch.run(&["seeds", "s.csv", "-o", "study", "--cap", "2"]);
    let study = Study::open(&scratch.path("study")).unwrap();
    assert_eq!(study.manifest.seeds_digest.as_deref(), Some("b7660a243f36c504"));
}

#[test]
fn years_that_pandas_wrote_as_floats_are_integers() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "url,year,score\nhttp://a.test/,2009.0,1.0\nhttp://b.test/,,1.5\n");
    scratch.run(&["seeds", "a.csv", "-o", "study"]);
    let rows = origin_rows(&scratch.path("study"));
    assert!(rows[1].ends_with("|2009|1.0") && rows[2].ends_with("||1.5"), "{rows:?}");
}
