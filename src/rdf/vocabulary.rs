//! The IRIs of terms that several modules need.

/// The IRI of `owl:sameAs`.
pub const SAME_AS: &str = "http://www.w3.org/2002/07/owl#sameAs";
/// The IRI of `rdf:type`.
pub const TYPE: &str = oxrdf::vocab::rdf::TYPE.as_str();
