//! The IRIs of terms that several modules need.

/// The namespace of RDF's own terms.
pub const RDF: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#";
/// The IRI of `owl:sameAs`.
pub const SAME_AS: &str = "http://www.w3.org/2002/07/owl#sameAs";
/// The IRI of `rdf:type`.
pub const TYPE: &str = oxrdf::vocab::rdf::TYPE.as_str();
