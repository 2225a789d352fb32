mod documents;
mod formats;
mod large;
mod origins;
mod samples;
mod typed;

use std::path::Path;

use ldhealth::study::Study;
use ldhealth::study::rows::{Domain, Seed};

use crate::support::{Scratch, rows_in_order};

/// The sorted seeds of a file, and the warnings.
#[track_caller]
fn seeds_and_warnings(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> (Vec<String>, String) {
    let scratch = Scratch::new();
    scratch.write(name, content);
    let printed = scratch.run(&[&["seeds", name, "-o", "study"], flags].concat());
    (sorted_iris(&scratch.path("study")), printed.stderr)
}

#[track_caller]
fn seeds(name: &str, content: impl AsRef<[u8]>, flags: &[&str]) -> Vec<String> {
    seeds_and_warnings(name, content, flags).0
}

#[track_caller]
fn refusal(name: &str, content: &[u8], flags: &[&str]) -> String {
    let scratch = Scratch::new();
    scratch.write(name, content);
    let message = scratch.exits(1, &[&["seeds", name, "-o", "study"], flags].concat()).stderr;
    assert!(message.contains(name), "{message}");
    assert_eq!(scratch.path("").read_dir().unwrap().count(), 1, "only the input is left");
    message
}

/// The rows of `seeds` in the order of their files, as "set partition host weight iri".
fn seed_rows(study: &Path) -> Vec<String> {
    rows_in_order::<Seed>(&Study::open(study).unwrap(), |row| {
        format!("{} {} {} {} {}", row.seed_set, row.seed_partition, row.host, row.weight.unwrap(), row.iri)
    })
}

/// The rows of `domains` in the order of their files, as "set rank partition host pld iris sampled seeds".
fn domain_rows(study: &Path) -> Vec<String> {
    rows_in_order::<Domain>(&Study::open(study).unwrap(), |row| {
        let Domain { seed_set, seed_partition, host, pld, host_rank, iri_count, sampled_count, seed_count } = row;
        format!("{seed_set} {host_rank} {seed_partition} {host} {pld} {iri_count} {sampled_count} {seed_count}")
    })
}

fn sorted_iris(study: &Path) -> Vec<String> {
    let mut iris: Vec<_> = seed_rows(study).iter().map(|row| row.rsplit(' ').next().unwrap().to_owned()).collect();
    iris.sort();
    iris
}

/// A Parquet file with an `id` and a `link` column, and small row groups.
fn parquet(iris: &[impl AsRef<str>]) -> Vec<u8> {
    use arrow::array::{ArrayRef, Int32Array, LargeStringArray, RecordBatch};
    use std::sync::Arc;

    let ids: ArrayRef = Arc::new(Int32Array::from_iter_values(0..iris.len() as i32));
    let links: ArrayRef = Arc::new(LargeStringArray::from_iter_values(iris));
    let batch = RecordBatch::try_from_iter([("id", ids), ("link", links)]).unwrap();
    let properties = parquet::file::properties::WriterProperties::builder().set_max_row_group_row_count(Some(500));
    let mut writer =
        parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

/// The start of an HDT file in which the IRIs are spread over the sections that are not the predicates'.
fn hdt(iris: &[impl AsRef<str>]) -> Vec<u8> {
    const BLOCK: usize = 4;
    fn number(out: &mut Vec<u8>, mut number: usize) {
        while number > 127 {
            out.push(number as u8 & 127);
            number >>= 7;
        }
        out.push(number as u8 | 128);
    }
    let control = |kind: char, format: &str, properties: &str| format!("$HDT{kind}{format}\0{properties}\0\0\0");
    let mut file = [
        control('\x01', "<http://purl.org/HDT/hdt#HDTv1>", ""),
        control('\x02', "ntriples", "length=2;") + "#\n",
        control('\x03', "<http://purl.org/HDT/hdt#dictionaryFour>", "mapping=1;"),
    ]
    .concat()
    .into_bytes();
    let third = |start, other| iris.iter().map(AsRef::as_ref).skip(start).step_by(3).chain([other]).collect::<Vec<_>>();
    for mut terms in [third(0, "_:a"), third(1, "_:b"), vec!["http://v.test/p"], third(2, "\"http://no.test/\"")] {
        terms.sort_unstable();
        let (mut data, mut offsets) = (Vec::new(), Vec::new());
        for block in terms.chunks(BLOCK) {
            offsets.push(data.len() as u32);
            data.extend(block[0].bytes().chain([0]));
            for pair in block.windows(2) {
                let shared = pair[0].bytes().zip(pair[1].bytes()).take_while(|(a, b)| a == b).count();
                number(&mut data, shared);
                data.extend(pair[1].bytes().skip(shared).chain([0]));
            }
        }
        offsets.push(data.len() as u32);
        file.push(2);
        [terms.len(), data.len(), BLOCK].into_iter().for_each(|value| number(&mut file, value));
        file.extend([0, 1, 32]);
        number(&mut file, offsets.len());
        file.push(0);
        file.extend(offsets.into_iter().chain([0]).flat_map(u32::to_le_bytes));
        file.extend(&data);
        file.extend(crc32c::crc32c(&data).to_le_bytes());
    }
    file.extend(control('\x04', "<http://purl.org/HDT/hdt#triplesBitmap>", "order=1;").bytes());
    file
}
