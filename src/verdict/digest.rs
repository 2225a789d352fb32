//! A hash of a document's statements that ignores their order, their syntax and the labels of blank nodes.

use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use crate::rdf::{Statement, Statements, Term};

/// How far a blank node's neighbourhood reaches, at most. It keeps long lists from taking quadratic time.
const MAX_ROUNDS: usize = 16;

/// A term: the hash of its text, or the number of a blank node.
#[derive(Clone, Copy)]
enum HashedTerm {
    Named(u64),
    Blank(usize),
}

/// Hashes a set of statements. A blank node stands for the hash of its neighbourhood, which is widened
/// until that tells no more of them apart (colour refinement).
pub(super) fn of_statements<'a>(statements: &'a Statements) -> u128 {
    let mut numbers: HashMap<&str, usize> = HashMap::default();
    let mut with_blanks = Vec::new();
    let mut sum = 0u128;
    for Statement { subject, predicate, object, graph } in statements.iter() {
        let nodes = [Some(subject), Some(predicate), Some(object), graph].map(|term: Option<Term<'a>>| {
            let next = numbers.len();
            match term.and_then(Term::blank) {
                Some(label) => HashedTerm::Blank(*numbers.entry(label).or_insert(next)),
                None => HashedTerm::Named(term.map_or(0, |term| xxh3_64(term.as_str().as_bytes()))),
            }
        });
        if nodes.iter().any(|node| matches!(node, HashedTerm::Blank(_))) {
            with_blanks.push(nodes);
        } else {
            sum = sum.wrapping_add(hash(&nodes, &[]));
        }
    }
    let colours = refine(&with_blanks, numbers.len());
    with_blanks.iter().fold(sum, |sum, nodes| sum.wrapping_add(hash(nodes, &colours)))
}

fn refine(statements: &[[HashedTerm; 4]], blanks: usize) -> Vec<u64> {
    let mut colours = vec![1u64; blanks];
    let mut distinct = 0;
    for _ in 0..MAX_ROUNDS {
        let mut next = colours.clone();
        for nodes in statements {
            let statement = hash(nodes, &colours) as u64;
            for (position, node) in (0..).zip(nodes) {
                if let HashedTerm::Blank(number) = *node {
                    next[number] = next[number].wrapping_add(statement.rotate_left(16 * position));
                }
            }
        }
        colours = next;
        let now = colours.iter().collect::<HashSet<_>>().len();
        if std::mem::replace(&mut distinct, now) == now || now == blanks {
            break;
        }
    }
    colours
}

fn hash(nodes: &[HashedTerm; 4], colours: &[u64]) -> u128 {
    let words = nodes.map(|node| match node {
        HashedTerm::Named(hash) => hash.to_le_bytes(),
        HashedTerm::Blank(number) => colours[number].to_le_bytes(),
    });
    xxh3_128(words.as_flattened())
}
