//! What is known of one cluster, in no particular syntax.

use crate::ids::{Id, Provenance};

/// One page of a cluster's description. Most have only one.
pub struct Description {
    pub id: Id,
    pub global_iri: String,
    pub members: Vec<ClusterMember>,
    pub member_count: usize,
    /// The cluster's own statements, and then those of the blank nodes that they lead to.
    pub statements: Vec<SourcedStatement>,
    /// Counts from 1.
    pub page: usize,
    pub pages: usize,
}

pub struct ClusterMember {
    pub iri: String,
    pub vanished: bool,
}

/// A statement and the sources that make it. Terms are spelt as in the table `provenance`.
pub struct SourcedStatement {
    pub subject: String,
    pub predicate: String,
    pub object: String,
    /// Most trusted first.
    pub sources: Vec<String>,
    /// Whether it is in the fused graph. Otherwise another value overruled it.
    pub selected: bool,
}

/// Joins the rows that differ only in their source.
pub fn join_sources<'a>(rows: impl Iterator<Item = Provenance<'a>>) -> Vec<SourcedStatement> {
    let mut statements: Vec<SourcedStatement> = Vec::new();
    let mut places = foldhash::HashMap::default();
    for row in rows {
        let place = *places.entry((row.predicate.clone(), row.object.clone())).or_insert(statements.len());
        if place == statements.len() {
            statements.push(SourcedStatement {
                subject: row.subject.into(),
                predicate: row.predicate.into(),
                object: row.object.into(),
                sources: Vec::new(),
                selected: row.selected,
            });
        }
        statements[place].sources.push(row.source.into());
    }
    // The sort is stable, so overruled values stay in the order of trust.
    statements.sort_by(|a, b| (&a.predicate, !a.selected).cmp(&(&b.predicate, !b.selected)));
    statements
}

/// The RDF term that a cell of `provenance` spells.
pub fn term(cell: &str) -> anyhow::Result<oxrdf::Term> {
    Ok(if cell.starts_with('"') {
        cell.parse::<oxrdf::Literal>()?.into()
    } else if let Some(label) = cell.strip_prefix("_:") {
        oxrdf::BlankNode::new_unchecked(label).into()
    } else {
        oxrdf::NamedNode::new_unchecked(cell).into()
    })
}
