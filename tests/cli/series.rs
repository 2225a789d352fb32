//! `ldhealth series`

use std::path::Path;

use arrow::array::AsArray;
use arrow::datatypes::{Int64Type, TimestampMillisecondType};
use itertools::Itertools;
use ldhealth::study::rows::{Hop, Request};
use ldhealth::study::table::{self, Timestamp};

use crate::support::Scratch;
use crate::support::studies::{draft, partial, request, study, table};

const WEEK: i64 = 7 * 86_400_000;

/// Each IRI on six dates: a digit is a working page with that content, g is gone, b is blocked, and - is absent.
const HISTORIES: [(&str, &str); 11] = [
    ("http://steady.test/", "111111"),
    ("http://edited.test/", "12b2g1"),
    ("http://a.farm.test/", "1ggggg"),
    ("http://b.farm.test/", "1gbggg"),
    ("http://half.test/dies", "111ggg"),
    ("http://half.test/lives", "111111"),
    ("http://failing.test/", "1111gg"),
    ("http://walled.test/", "11bbbb"),
    ("http://never.test/", "gggggg"),
    ("http://hidden.test/", "bbbbbb"),
    ("http://late.test/", "---111"),
];

/// Writes the study of a date. A partial one holds only the IRIs that were not working on the date before.
fn write_date(path: &Path, date: usize, is_partial: bool) {
    let row = |&(iri, states): &(&'static str, &'static str)| {
        let worked = is_partial && states.as_bytes()[date - 1].is_ascii_digit();
        let (state, digest) = match Some(&states[date..=date]).filter(|&state| state != "-" && !worked)? {
            "g" => ("404", None),
            "b" => ("403", None),
            content => ("200", Some(content.into())),
        };
        Some(Request { digest, started_at: Some(Timestamp(WEEK * date as i64)), ..request("a", iri, state) })
    };
    let mut rows = HISTORIES.iter().filter_map(row).collect_vec();
    rows.push(Request { seed_set: "b".into(), ..rows[0].clone() });
    let draft = draft(path, &rows, rows.len());
    let mut hops = draft.writer::<Hop>("0").unwrap();
    for (number, row) in rows.iter().enumerate() {
        let ip = format!("127.0.0.{}", if row.host.contains("farm") { 99 } else { number });
        hops.push(&Hop { host: row.host.clone(), ip: Some(ip.into()), status: row.status, ..Hop::default() }).unwrap();
    }
    hops.finish().unwrap();
    draft.commit(&if is_partial { partial() } else { Default::default() }).unwrap();
}

fn series(partial_dates: &[usize], flags: &[&str]) -> Scratch {
    let scratch = Scratch::new();
    (0..6).for_each(|date| write_date(&scratch.path(format!("d{date}")), date, partial_dates.contains(&date)));
    scratch.run(&[&["series", "d3", "d0", "d5", "d1", "d2", "d4", "-o", "out"], flags].concat());
    scratch
}

/// Each IRI's row as text: the initials of its verdicts, its fate, the week in which it last worked, and its changes.
fn history(scratch: &Scratch) -> Vec<String> {
    let columns = ["iri", "verdicts", "fate", "last_working", "changes"];
    let mut rows = Vec::new();
    for batch in table::batches(&scratch.path("out/history/part-00.parquet"), &columns).unwrap() {
        let batch = batch.unwrap();
        for (row, week) in batch[columns[3]].as_primitive::<TimestampMillisecondType>().iter().enumerate() {
            let [iri, fate] = ["iri", "fate"].map(|column| batch[column].as_string::<i32>().value(row));
            let verdicts = batch["verdicts"].as_list::<i32>().value(row);
            let verdicts = verdicts.as_string::<i32>().iter().map(|verdict| &verdict.unwrap_or("-")[..1]).join("");
            let changes = batch["changes"].as_primitive::<Int64Type>().value(row);
            rows.push(format!("{} {verdicts} {fate} {:?} {changes}", &iri[7..], week.map(|time| time / WEEK)));
        }
    }
    rows.into_iter().sorted().collect()
}

fn columns(scratch: &Scratch, name: &str, wanted: std::ops::Range<usize>) -> Vec<String> {
    table(scratch, name).iter().map(|row| row.split(',').collect_vec()[wanted.clone()].join(",")).collect()
}

#[test]
fn each_iri_gets_its_history_and_the_tables_follow() {
    let scratch = series(&[], &[]);
    assert_eq!(
        history(&scratch),
        [
            "a.farm.test/ aggggg dead Some(0) 0",
            "b.farm.test/ agbggg dead Some(0) 0",
            "edited.test/ aabaga flapping Some(5) 2",
            "failing.test/ aaaagg failing Some(3) 0",
            "half.test/dies aaaggg dead Some(2) 0",
            "half.test/lives aaaaaa stable Some(5) 0",
            "hidden.test/ bbbbbb unknown None 0",
            "late.test/ ---aaa stable Some(5) 0",
            "never.test/ gggggg dead None 0",
            "steady.test/ aaaaaa stable Some(5) 0",
            "walled.test/ aabbbb stable Some(1) 0",
        ]
    );
    assert_eq!(columns(&scratch, "survival", 2..5), ["8,0,1.0", "8,2,0.75", "5,0,0.75", "5,1,0.6"]);
    // Python's lifelines gives the same band.
    assert_eq!(columns(&scratch, "survival", 7..9)[3], "0.195496,0.852254");
    assert_eq!(
        columns(&scratch, "rot", 0..5)[..2],
        ["d0,1970-01-01T00:00:00Z,10,8,1", "d1,1970-01-08T00:00:00Z,10,6,3"]
    );
    assert_eq!(columns(&scratch, "rot_by_set", 2..6)[..2], ["a,10,8,1", "b,1,1,0"]);
    assert_eq!(columns(&scratch, "fates", 0..3)[0], "stable,4,11");
    assert_eq!(columns(&scratch, "outages", 2..8), ["address,127.0.0.99,2,2,0,a.farm.test b.farm.test"]);
    assert_eq!(columns(&scratch, "change_counts", 0..2), ["0,6", "2,1"]);
    let page = scratch.read("out/index.html");
    assert!(page.contains("The half-life is not reached in 21 days.") && page.contains("4 hosts went down"), "{page}");
    assert!(page.contains("45.5% of the links are rotten in d5 (1970-02-05), against 10.0% in d0 (1970-01-01)."));
}

#[test]
fn fewer_strikes_confirm_deaths_sooner() {
    let scratch = series(&[], &["--strikes", "1"]);
    assert_eq!(columns(&scratch, "survival", 2..5)[4..], ["4,1,0.45", "3,0,0.45"]);
    assert!(scratch.read("out/numbers.tex").contains(r"\ldHalfLife}{28 days}"));
    scratch.run(&["series", "d0", "d1", "-o", "out"]);
    assert_eq!(columns(&scratch, "survival", 2..5), ["8,0,1.0"]);
    assert!(scratch.read("out/index.html").contains("It takes 4 studies to confirm"));
}

#[test]
fn a_partial_recrawl_loses_no_link_and_takes_no_host_down() {
    let scratch = series(&[4], &[]);
    assert!(history(&scratch).contains(&"half.test/lives aaaa-a stable Some(5) 0".into()));
    assert_eq!(columns(&scratch, "survival", 2..5)[3], "5,1,0.6");
    let page = scratch.read("out/index.html");
    assert!(page.contains("asked again in d4") && page.contains("3 hosts went down"), "{page}");
}

#[test]
fn partial_recrawls_at_the_end_shorten_no_half_life() {
    let scratch = series(&[3, 4, 5], &["--strikes", "1"]);
    assert_eq!(table(&scratch, "survival").len(), 6);
    assert!(scratch.read("out/index.html").contains("The half-life is not reached in 14 days."));
}

#[test]
fn a_host_that_the_crawler_gave_up_goes_down_once() {
    let scratch = Scratch::new();
    let dates = [["200", "200"], ["timeout", "too_many_failures"], ["too_many_failures", "timeout"]];
    for (date, states) in (0..).zip(dates) {
        let row = |(iri, state)| Request { started_at: Some(Timestamp(WEEK * date)), ..request("a", iri, state) };
        let iris = ["http://a.test/1", "http://a.test/2", "http://b.test/1", "http://b.test/2"];
        let rows = iris.into_iter().zip(states.into_iter().cycle()).map(row);
        let rows = rows.map(|row| Request { pld: "farm.test".into(), ..row }).collect_vec();
        study(&scratch.path(format!("d{date}")), &rows, 4, &[]);
    }
    scratch.run(&["series", "d0", "d1", "d2", "-o", "out"]);
    assert_eq!(columns(&scratch, "outages", 0..5), ["d1,1970-01-08T00:00:00Z,domain,farm.test,2"]);
}

#[test]
fn bad_input_is_named_and_a_folder_of_the_users_is_kept() {
    let scratch = series(&[], &[]);
    assert!(scratch.exits(1, &["series", "d0", "d1", "./d0", "-o", "new"]).stderr.contains("the same crawl"));
    study(&scratch.path("undated"), &[request("a", "http://a.test/", "200")], 1, &[]);
    assert!(scratch.exits(1, &["series", "d0", "undated", "-o", "new"]).stderr.contains("undated records no time"));
    scratch.exits(2, &["series", "d0", "-o", "new"]);
    scratch.exits(2, &["series", "d0", "d1", "--strikes", "0", "-o", "new"]);
    assert!(!scratch.path("new").exists());
    scratch.write("new/history/part-00.parquet", "mine");
    assert!(scratch.exits(1, &["series", "d0", "d1", "-o", "new"]).stderr.contains("would be replaced"));
}
