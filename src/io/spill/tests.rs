use rayon::prelude::*;

use super::*;
use crate::io::input::Share;

const BUDGETS: [u64; 2] = [0, 1 << 30];

/// Records of many lengths, with long shared prefixes, zero bytes and repeats.
fn sample() -> Vec<Vec<u8>> {
    let record = |n: u64| {
        let random = hash(&(n % 15_000).to_le_bytes());
        let length = if n.is_multiple_of(997) { 70_000 } else { random % 300 };
        let mut record = vec![0; length as usize];
        record.extend(&random.to_be_bytes()[..n as usize % 4]);
        record
    };
    (0..20_000).map(record).collect()
}

/// All fall into two buckets, and a third of them have one hash.
fn skewed_hash(record: &[u8]) -> u64 {
    if record.len().is_multiple_of(3) { 7 } else { hash(record) & !(0x1ff << 54) }
}

fn fill(spill: Spill, records: &[Vec<u8>]) -> Buckets {
    let push = |writer: &mut SpillWriter<'_>, record: &Vec<u8>| writer.push(skewed_hash(record), record);
    records.par_iter().try_for_each_init(|| spill.writer(), push).unwrap();
    spill.finish().unwrap()
}

fn sorted(mut records: Vec<Vec<u8>>) -> Vec<Vec<u8>> {
    records.sort();
    records
}

#[test]
fn buckets_come_in_hash_order_and_fit_unless_they_have_one_hash() {
    let folder = tempfile::tempdir().unwrap();
    for memory in BUDGETS {
        let (mut found, mut previous) = (Vec::new(), None);
        let check = |bucket: Bucket<'_>| {
            let is_oversized = bucket.is_oversized();
            let records = bucket.load()?;
            let hashes = || records.iter().map(|(hash, _)| hash);
            assert!(previous < hashes().min());
            assert!(!is_oversized || hashes().min() == hashes().max());
            assert!(records.iter().all(|(hash, record)| hash == skewed_hash(record)));
            previous = hashes().max();
            found.extend(records.iter().map(|(_, record)| record.to_vec()));
            Ok(())
        };
        let buckets = fill(Spill::new(folder.path(), memory), &sample());
        buckets.visit(Share::ALL, check).unwrap();
        assert!(sorted(found) == sorted(sample()));
    }
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_large_bucket_is_cut_into_pieces_in_hash_order_and_loses_no_record() {
    let folder = tempfile::tempdir().unwrap();
    let records = [sample(), sample(), sample()].concat();
    let (mut found, mut previous, mut buckets, mut pieces) = (Vec::new(), None, 0, 0);
    let mut check = |piece: Bucket<'_>| {
        let records = piece.load()?;
        let hashes = || records.iter().map(|(hash, _)| hash);
        assert!(previous < hashes().min());
        assert!(records.iter().all(|(hash, record)| hash == skewed_hash(record)));
        previous = hashes().max();
        found.extend(records.iter().map(|(_, record)| record.to_vec()));
        pieces += 1;
        Ok(())
    };
    let cut = |bucket: Bucket<'_>| {
        buckets += 1;
        bucket.for_each_piece(&mut check)
    };
    fill(Spill::new(folder.path(), 1 << 40), &records).visit(Share::ALL, cut).unwrap();
    assert!(pieces >= 4 * buckets, "{pieces} pieces of {buckets} buckets");
    assert!(sorted(found) == sorted(records));
}

#[test]
fn shares_of_shared_files_hold_every_record_once() {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["a", "b", "empty"].map(|name| folder.path().join(name));
    let records = sample();
    for (path, part) in paths.iter().zip([&records[..9000], &records[9000..], &[]]) {
        fill(Spill::shared(path, 1 << 20).unwrap(), part);
    }
    let mut found = Vec::new();
    for share in Share::all(3) {
        let buckets = Buckets::open(&paths, share, folder.path(), 1 << 20).unwrap();
        let states = buckets.par_visit(Vec::new, |found, bucket| {
            bucket.scan(|_, record| {
                found.push(record.to_vec());
                Ok(())
            })
        });
        found.extend(states.unwrap().concat());
    }
    assert!(sorted(found) == sorted(records));
}

#[test]
fn the_sorter_agrees_with_a_sort_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    for memory in BUDGETS {
        for records in [sample(), vec![Vec::new()], Vec::new()] {
            let sorter = Sorter::new(folder.path(), memory);
            let push = |writer: &mut SortWriter<'_>, record: &Vec<u8>| writer.push(record);
            records.par_iter().try_for_each_init(|| sorter.writer(), push).unwrap();
            let (mut merged, mut found) = (sorter.finish().unwrap(), Vec::new());
            while let Some(record) = merged.next_record().unwrap() {
                found.push(record.to_vec());
            }
            assert!(found == sorted(records));
        }
    }
}

#[test]
fn the_small_chunks_of_many_threads_lose_no_record_on_their_way_to_the_disk() {
    let folder = tempfile::tempdir().unwrap();
    let (paths, records) = ([folder.path().join("a")], sample());
    let pool = rayon::ThreadPoolBuilder::new().num_threads(32).build().unwrap();
    pool.install(|| fill(Spill::shared(&paths[0], 100 << 20).unwrap(), &records));
    let mut found = Vec::new();
    let collect = |bucket: Bucket<'_>| {
        found.extend(bucket.load()?.iter().map(|(_, record)| record.to_vec()));
        Ok(())
    };
    Buckets::open(&paths, Share::ALL, folder.path(), 100 << 20).unwrap().visit(Share::ALL, collect).unwrap();
    assert!(sorted(found) == sorted(records));
}

#[test]
fn a_spill_with_no_budget_stays_off_the_disk_in_the_memory_of_scanned_buckets() {
    let folder = tempfile::tempdir().unwrap();
    let source = fill(Spill::new(folder.path(), 1 << 30), &vec![vec![1; 99]; 10_000]);
    // With no folder, a write to the disk would fail.
    let reusing = Spill::new(&folder.path().join("absent"), 0).reusing(&source);
    source.visit(Share::ALL, |_| Ok(())).unwrap();

    let records: Vec<_> = (0..1000_u32).map(|number| number.to_be_bytes()[1..].to_vec()).collect();
    let mut found = Vec::new();
    let collect = |bucket: Bucket<'_>| {
        found.extend(bucket.load()?.iter().map(|(_, record)| record.to_vec()));
        Ok(())
    };
    fill(reusing, &records).visit(Share::ALL, collect).unwrap();
    assert!(sorted(found) == records);
}
