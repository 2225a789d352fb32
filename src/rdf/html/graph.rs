//! The triples that RDFa or Microdata yields, and the work spent on them.

use std::sync::LazyLock;

use oxrdf::vocab::xsd;
use oxrdf::{GraphNameRef, Literal, NamedNodeRef, Triple, TripleRef};
use regex::RegexSet;
use scraper::ElementRef;

use crate::rdf::canonical;
use crate::rdf::sink::{Flow, Sink};

/// What a triple or an IRI costs besides its text, and what looking at a node costs.
const OVERHEAD: usize = 64;

/// The work allowed is used up.
pub(super) struct Exhausted;

pub(super) type WithinBudget<T = ()> = Result<T, Exhausted>;

/// Text is repeated for each element around it, and a subject for each property, so a page's size
/// does not bound its triples. This does.
pub(super) struct BoundedGraph {
    pub triples: Vec<Triple>,
    bytes_left: u64,
}

impl BoundedGraph {
    /// Gives the sink the triples that `extract` finds.
    pub fn collect(sink: &mut Sink<'_>, extract: impl FnOnce(&mut Self) -> WithinBudget) -> Flow {
        let mut graph = Self { triples: Vec::new(), bytes_left: sink.options.max_statement_bytes() };
        extract(&mut graph).map_err(|Exhausted| sink.too_many_statements(None))?;
        graph
            .triples
            .iter()
            .try_for_each(|triple| sink.quad(triple.as_ref().in_graph(GraphNameRef::DefaultGraph), || None))
    }

    pub fn spend(&mut self, bytes: usize) -> WithinBudget {
        self.bytes_left = self.bytes_left.checked_sub((bytes + OVERHEAD) as u64).ok_or(Exhausted)?;
        Ok(())
    }

    pub fn add(&mut self, triple: TripleRef<'_>) -> WithinBudget {
        self.spend(size_of::<Triple>() + canonical::size(triple))?;
        self.triples.push(triple.into_owned());
        Ok(())
    }

    /// All the text in `element`.
    pub fn text(&mut self, element: ElementRef<'_>) -> WithinBudget<String> {
        let mut text = String::new();
        for node in element.descendants() {
            let piece = node.value().as_text().map_or("", |piece| piece);
            self.spend(piece.len())?;
            text.push_str(piece);
        }
        Ok(text)
    }
}

pub(super) fn plain(value: &str, language: Option<&str>) -> Literal {
    match language {
        Some(language) => Literal::new_language_tagged_literal_unchecked(value, language),
        None => Literal::new_simple_literal(value),
    }
}

/// A date, time or duration with the datatype that its form shows; anything else as plain text.
pub(super) fn temporal(value: &str, language: Option<&str>) -> Literal {
    const DATATYPES: [NamedNodeRef<'_>; 6] =
        [xsd::DATE, xsd::TIME, xsd::DATE_TIME, xsd::G_YEAR_MONTH, xsd::G_YEAR, xsd::DURATION];
    static FORMS: LazyLock<RegexSet> = LazyLock::new(|| {
        let year = r"-?\d{4,}";
        let time = r"\d\d:\d\d:\d\d(\.\d+)?";
        let zone = r"(Z|[+-]\d\d:\d\d)?";
        let forms = [
            format!(r"{year}-\d\d-\d\d{zone}"),
            format!("{time}{zone}"),
            format!(r"{year}-\d\d-\d\dT{time}{zone}"),
            format!(r"{year}-\d\d{zone}"),
            format!("{year}{zone}"),
            r"-?P(\d+Y)?(\d+M)?(\d+D)?(T(\d+H)?(\d+M)?(\d+(\.\d+)?S)?)?".to_owned(),
        ];
        RegexSet::new(forms.map(|form| format!("(?-u)^{form}$"))).expect("the patterns are valid constants")
    });
    match FORMS.matches(value).iter().next().filter(|_| !value.ends_with(['P', 'T'])) {
        Some(form) => Literal::new_typed_literal(value, DATATYPES[form]),
        None => plain(value, language),
    }
}
