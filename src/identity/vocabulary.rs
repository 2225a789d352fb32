//! What a statement shows about its terms: a link, or that one is a class or a property.

use crate::rdf::vocabulary::TYPE;

const W3C: &str = "http://www.w3.org/";

/// Which ends of a statement are classes or properties. Its predicate always is one.
#[derive(Debug, PartialEq, Eq)]
pub struct Vocabulary {
    pub subject: bool,
    pub object: bool,
}

impl Vocabulary {
    /// `object` is none unless it is an IRI.
    #[inline]
    pub fn of(predicate: &str, object: Option<&str>) -> Self {
        if predicate == TYPE {
            return Self { subject: object.is_some_and(has_vocabulary_as_members), object: true };
        }
        let both = matches!(
            predicate.strip_prefix(W3C),
            Some(
                "2000/01/rdf-schema#subClassOf"
                    | "2000/01/rdf-schema#subPropertyOf"
                    | "2000/01/rdf-schema#domain"
                    | "2000/01/rdf-schema#range"
                    | "2002/07/owl#equivalentClass"
                    | "2002/07/owl#equivalentProperty"
                    | "2002/07/owl#disjointWith"
                    | "2002/07/owl#propertyDisjointWith"
                    | "2002/07/owl#inverseOf"
            )
        );
        Self { subject: both, object: both }
    }
}

fn has_vocabulary_as_members(class: &str) -> bool {
    class.strip_prefix(W3C).and_then(|rest| rest.split_once('#')).is_some_and(|(namespace, name)| {
        matches!(namespace, "1999/02/22-rdf-syntax-ns" | "2000/01/rdf-schema" | "2002/07/owl")
            && (name.ends_with("Class") || name.ends_with("Property") || matches!(name, "Datatype" | "Restriction"))
    })
}
