//! The study depends neither on memory, nor on threads, nor on how the log is divided into files.

use itertools::Itertools;
use ldhealth::study::Study;
use ldhealth::study::rows::{Domain, Request, Seed};

use super::{hops, log_line, requests};
use crate::support::{Scratch, gzip, rows};

#[test]
fn memory_and_the_cutting_of_files_do_not_change_the_study() {
    let scratch = Scratch::new();
    let url = |number: u32| format!("http://h{}.test/{number}", if number < 3100 { 0 } else { number % 7 + 1 });
    let line = |number| log_line(number / 10, &url(number), if number % 3 == 0 { 301 } else { 200 });
    let [first, second] = [0..2000, 2000..3600].map(|numbers| numbers.map(line).join(""));
    scratch.write("whole.log", first.clone() + &second);
    scratch.write("1.log.gz", gzip(first.as_bytes()));
    scratch.write("2.log", "\u{feff}".to_owned() + &second.replace('\n', "\r\n"));
    scratch.write(
        "r.nx",
        (0..3600).step_by(3).map(|number| format!("<{}> <{}> .\n", url(number), url(number + 1))).join(""),
    );
    scratch.run(&["import", "whole.log", "--redirects", "r.nx", "-o", "study"]);
    scratch.run(&[
        "import",
        "1.log.gz",
        "2.log",
        "--redirects",
        "r.nx",
        "--set",
        "whole",
        "--memory",
        "64KB",
        "-o",
        "small",
    ]);
    assert_eq!(requests(&scratch, "study"), requests(&scratch, "small"));
    assert_eq!(hops(&scratch, "study"), hops(&scratch, "small"));
    let domains = rows::<Domain>(&scratch, "small", |row| {
        format!("{} {} {} {} {}", row.host_rank, row.seed_set, row.host, row.seed_partition, row.sampled_count)
    });
    assert_eq!((domains.len(), domains[0].as_str()), (8, "1 whole h0.test head 2067"));
    let seeds = rows::<Seed>(&scratch, "small", |row| format!("{} {}", row.seed_partition, row.iri));
    assert_eq!(seeds, rows::<Request>(&scratch, "small", |row| format!("{} {}", row.seed_partition, row.iri)));
    assert_eq!((seeds.len(), seeds.iter().filter(|seed| seed.starts_with("head")).count()), (2400, 2067));
}

#[test]
fn a_host_that_several_threads_share_is_written_as_by_one() {
    let scratch = Scratch::new();
    // The first host is in the head. The second has as many lines, but few IRIs.
    let url = |number: u32| {
        format!("http://h{}.test/{}", number % 2, if number.is_multiple_of(2) { number } else { number % 50 })
    };
    scratch.write("a.log", (0..5000).map(|number| log_line(number, &url(number), 200)).join(""));
    for (study, threads) in [("one", "1"), ("many", "2")] {
        scratch.run_on_threads(threads, &["import", "a.log", "--memory", "1MB", "-o", study]);
    }
    assert_eq!(hops(&scratch, "one"), hops(&scratch, "many"));
    let [one, many] = ["one", "many"].map(|study| {
        let domains =
            rows::<Domain>(&scratch, study, |row| format!("{} {} {}", row.host, row.seed_partition, row.iri_count));
        let seeds = rows::<Seed>(&scratch, study, |row| format!("{row:?}"));
        (domains, seeds, rows::<Request>(&scratch, study, |row| format!("{row:?}")))
    });
    assert_eq!(many.0, ["h0.test head 2500", "h1.test tail 25"]);
    assert!(one == many);
    // Each large host's seeds have a file to themselves.
    assert_eq!(Study::open(&scratch.path("many")).unwrap().parts("seeds").unwrap().len(), 2);
}
