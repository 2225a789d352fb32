//! Reads the pages of DBpedia's mappings wiki into rules.

use std::collections::BTreeMap;

use super::ontology::{Ontology, Property};
use crate::extract::units::MeasureUnit;
use crate::formats::wiki::markup::{Call, Node, plain_text};

/// How to read one template: by the first case whose condition holds.
pub struct Mapping {
    pub cases: Vec<Case>,
}

pub struct Case {
    pub condition: Condition,
    /// The class, followed by its superclasses.
    pub lineage: Vec<String>,
    /// If the article is of this class already, the template describes another thing, which this property leads to.
    pub part_of: Option<(String, Property)>,
    pub rules: Vec<MappingRule>,
}

/// A test of a template's parameter. Texts are in lower case.
pub enum Condition {
    Always,
    IsSet { parameter: String },
    Equals { parameter: String, text: String },
    Contains { parameter: String, text: String },
}

pub enum MappingRule {
    Property(PropertyRule),
    Constant {
        property: Property,
        value: String,
    },
    Point {
        source: PointSource,
        property: Option<Property>,
    },
    Interval {
        parameter: String,
        start: Property,
        end: Property,
    },
    /// A further thing, such as a station of a career, with rules of its own.
    Node {
        lineage: Vec<String>,
        property: Property,
        rules: Vec<MappingRule>,
    },
}

/// Gives a parameter's values to a property.
pub struct PropertyRule {
    pub parameter: String,
    pub property: Property,
    /// The property's twin in another unit, if the class has one.
    pub specific: Option<Property>,
    pub options: ValueOptions,
}

/// What a mapping says about the form of a parameter's values.
#[derive(Default)]
pub struct ValueOptions {
    /// The unit of a bare number.
    pub unit: Option<&'static MeasureUnit>,
    pub dimension: Option<&'static str>,
    pub factor: Option<f64>,
    pub language: Option<String>,
    /// Whether plain text is an article's title.
    pub is_title: bool,
    /// `first` or `last`, to keep one value.
    pub select: Option<String>,
}

/// The parameters that hold coordinates.
pub enum PointSource {
    /// One that holds a template such as `coord`.
    Template(String),
    /// Those of the latitude, and those of the longitude: degrees, and perhaps minutes, seconds and direction.
    Parts([Vec<String>; 2]),
}

/// Turns mapping templates into rules, and counts those that it cannot.
pub struct RuleReader<'a> {
    pub ontology: &'a Ontology,
    /// The number of mappings that were left out, by their kind or fault.
    pub skipped: BTreeMap<String, u64>,
}

impl RuleReader<'_> {
    /// The mapping on a page, if it has one.
    pub fn mapping(&mut self, page: &[Node<'_>]) -> Option<Mapping> {
        let mut found = None;
        for template in templates(page) {
            match template.name {
                "TemplateMapping" => found = self.case(template, Condition::Always, &[]).map(|case| vec![case]),
                "ConditionalMapping" => found = Some(self.cases(template)),
                "PropertyMapping" => self.skip("a PropertyMapping outside any TemplateMapping"),
                kind if kind.ends_with("Mapping") => self.skip(kind),
                _ => {}
            }
        }
        found.map(|cases| Mapping { cases })
    }

    fn cases(&mut self, conditional: &Call<'_>) -> Vec<Case> {
        let defaults = conditional.get("defaultMappings").unwrap_or_default();
        let case = |case: &Call<'_>| {
            let parameter = field(case, "templateProperty");
            let text = field(case, "value").map(|text| text.to_lowercase());
            let condition = match field(case, "operator")?.as_str() {
                "otherwise" => Condition::Always,
                "isSet" => Condition::IsSet { parameter: parameter? },
                "equals" => Condition::Equals { parameter: parameter?, text: text? },
                "contains" => Condition::Contains { parameter: parameter?, text: text? },
                operator => {
                    self.skip(&format!("the operator {operator}"));
                    return None;
                }
            };
            self.case(templates(case.get("mapping")?).next()?, condition, defaults)
        };
        templates(conditional.get("cases").unwrap_or_default()).filter_map(case).collect()
    }

    fn case(&mut self, mapping: &Call<'_>, condition: Condition, defaults: &[Node<'_>]) -> Option<Case> {
        let Some(lineage) = field(mapping, "mapToClass").and_then(|class| self.ontology.lineage(&class)) else {
            self.skip("a class that the ontology lacks");
            return None;
        };
        let whole =
            field(mapping, "correspondingClass").and_then(|class| self.ontology.lineage(&class)?.into_iter().next());
        let part_of = whole.zip(self.property(mapping, "correspondingProperty"));
        let mut rules = self.rules(mapping.get("mappings").unwrap_or_default(), &lineage);
        rules.extend(self.rules(defaults, &lineage));
        Some(Case { condition, lineage, part_of, rules })
    }

    fn rules(&mut self, nodes: &[Node<'_>], lineage: &[String]) -> Vec<MappingRule> {
        let mut rules = Vec::new();
        for template in templates(nodes) {
            let rule = match template.name {
                "PropertyMapping" => self.property_rule(template, lineage).map(MappingRule::Property),
                "ConstantMapping" => self.constant(template),
                "GeocoordinatesMapping" => self.point(template),
                "DateIntervalMapping" => self.interval(template),
                "IntermediateNodeMapping" => self.node(template),
                kind => {
                    self.skip(kind);
                    continue;
                }
            };
            match rule {
                Some(rule) => rules.push(rule),
                None => self.skip("an unknown property, class or unit"),
            }
        }
        rules
    }

    fn property_rule(&self, template: &Call<'_>, lineage: &[String]) -> Option<PropertyRule> {
        let property = self.property(template, "ontologyProperty")?;
        let unit_name = field(template, "unit");
        let unit = unit_name.as_deref().and_then(MeasureUnit::named);
        let of_dimension = unit_name.as_deref().and_then(MeasureUnit::standard);
        if unit_name.is_some() && unit.or(of_dimension).is_none() && property.dimension.is_some() {
            return None;
        }
        let options = ValueOptions {
            unit,
            dimension: unit.or(of_dimension).map(|unit| unit.dimension),
            factor: field(template, "factor").and_then(|factor| factor.parse().ok()),
            language: field(template, "language"),
            is_title: field(template, "transform").is_some_and(|transform| transform == "internal"),
            select: field(template, "select"),
        };
        let specific = self.ontology.specific_property(lineage, &property).cloned();
        Some(PropertyRule { parameter: field(template, "templateProperty")?, property, specific, options })
    }

    fn constant(&self, template: &Call<'_>) -> Option<MappingRule> {
        Some(MappingRule::Constant {
            property: self.property(template, "ontologyProperty")?,
            value: field(template, "value")?,
        })
    }

    fn point(&self, template: &Call<'_>) -> Option<MappingRule> {
        let parts = |axis: &str| {
            let degrees = field(template, axis).or_else(|| field(template, &format!("{axis}Degrees")))?;
            let rest = ["Minutes", "Seconds", "Direction"]
                .map(|part| field(template, &format!("{axis}{part}")).unwrap_or_default());
            Some([degrees].into_iter().chain(rest).collect())
        };
        let source = match field(template, "coordinates") {
            Some(parameter) => PointSource::Template(parameter),
            None => PointSource::Parts([parts("latitude")?, parts("longitude")?]),
        };
        // Without its property, the place of a river's source would become that of the river.
        let property = match field(template, "ontologyProperty") {
            Some(name) => Some(self.ontology.property(&name)?),
            None => None,
        };
        Some(MappingRule::Point { source, property })
    }

    fn interval(&self, template: &Call<'_>) -> Option<MappingRule> {
        Some(MappingRule::Interval {
            parameter: field(template, "templateProperty")?,
            start: self.property(template, "startDateOntologyProperty")?,
            end: self.property(template, "endDateOntologyProperty")?,
        })
    }

    fn node(&mut self, template: &Call<'_>) -> Option<MappingRule> {
        let lineage = self.ontology.lineage(&field(template, "nodeClass")?)?;
        let property = self.property(template, "correspondingProperty")?;
        Some(MappingRule::Node { rules: self.rules(template.get("mappings")?, &lineage), lineage, property })
    }

    fn property(&self, template: &Call<'_>, parameter: &str) -> Option<Property> {
        self.ontology.property(&field(template, parameter)?)
    }

    fn skip(&mut self, cause: &str) {
        *self.skipped.entry(cause.into()).or_default() += 1;
    }
}

/// The templates among some nodes, without those that are nested.
pub fn templates<'n, 'a>(nodes: &'n [Node<'a>]) -> impl Iterator<Item = &'n Call<'a>> {
    nodes.iter().filter_map(|node| if let Node::Template(template) = node { Some(template) } else { None })
}

/// The text of a parameter, unless it is empty.
pub fn field(template: &Call<'_>, name: &str) -> Option<String> {
    plain_text(template.get(name)?).filter(|text| !text.is_empty())
}
