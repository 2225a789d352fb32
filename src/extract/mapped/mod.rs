//! The mapping-based extraction: DBpedia's mappings say which class and properties each template stands for.

mod apply;
mod index;
mod objects;
mod ontology;
mod rules;

pub use apply::add;
pub use index::Mappings;
