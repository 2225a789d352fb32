//! Applies the mappings to one article's templates.

use foldhash::HashSet;
use oxrdf::NamedNode;

use super::index::Mappings;
use super::objects::{date, objects};
use super::ontology::Property;
use super::rules::{Case, Condition, MappingRule, PointSource, ValueOptions, field, templates};
use crate::extract::dates::Date;
use crate::extract::graph::{Triples, Wiki};
use crate::extract::templates::{Point, angle};
use crate::extract::value::{self, Item};
use crate::formats::wiki::markup::{Call, Node};

const THING: &str = "http://www.w3.org/2002/07/owl#Thing";

/// The most mapped templates that are read in one article.
const MAX_TEMPLATES: u64 = 2_000;
/// The most parameters of a mapped template. Each rule searches them.
const MAX_PARAMETERS: usize = 5_000;

/// Adds an article's types and properties, and returns the number of templates that were past a limit.
pub fn add(page: &NamedNode, nodes: &[Node<'_>], mappings: &Mappings, wiki: &Wiki, triples: &mut Triples) -> u64 {
    let mut article = MappedArticle {
        page,
        mappings,
        wiki,
        triples,
        lineage: &[],
        used: HashSet::default(),
        nodes: 0,
        read: 0,
        skipped: 0,
    };
    article.visit(nodes);
    article.skipped
}

struct MappedArticle<'a> {
    page: &'a NamedNode,
    mappings: &'a Mappings,
    wiki: &'a Wiki,
    triples: &'a mut Triples,
    /// The most specific class of the article so far, followed by its superclasses.
    lineage: &'a [String],
    /// The mapped templates so far.
    used: HashSet<&'a str>,
    /// The number of further things that have been named.
    nodes: u64,
    read: u64,
    skipped: u64,
}

impl<'a> MappedArticle<'a> {
    fn visit(&mut self, nodes: &[Node<'_>]) {
        for template in templates(nodes) {
            if let Some((name, mapping)) = self.mappings.get(template.name, &self.wiki.site) {
                self.read += 1;
                if self.read > MAX_TEMPLATES || template.parameters.len() > MAX_PARAMETERS {
                    self.skipped += 1;
                } else if let Some(case) = mapping.cases.iter().find(|case| self.holds(&case.condition, template)) {
                    self.describe(name, case, template);
                }
            }
            template.parameters.iter().for_each(|parameter| self.visit(&parameter.value));
        }
    }

    fn holds(&self, condition: &Condition, template: &Call<'_>) -> bool {
        let text = |parameter| {
            let items = self.items(template, parameter);
            itertools::join(items.iter().filter_map(Item::text), " ").to_lowercase()
        };
        match condition {
            Condition::Always => true,
            Condition::IsSet { parameter } => !self.items(template, parameter).is_empty(),
            Condition::Equals { parameter, text: wanted } => text(parameter) == *wanted,
            Condition::Contains { parameter, text: wanted } => text(parameter).contains(wanted),
        }
    }

    /// A template describes the article, unless it is a repeat or its class does not fit the article's. It then
    /// describes a further thing, such as the soundtrack in an article on a film.
    fn describe(&mut self, name: &'a str, case: &'a Case, template: &Call<'_>) {
        let is_repeat = !self.used.insert(name);
        let is_more_specific = self.lineage.first().is_none_or(|class| case.lineage.contains(class));
        let is_related = is_more_specific || self.lineage.contains(&case.lineage[0]);
        // Stub notices and pointers to other articles occur beside any infobox, and may repeat.
        let is_marker =
            case.lineage[0] == THING || case.rules.iter().all(|rule| matches!(rule, MappingRule::Constant { .. }));
        let part_of = case.part_of.as_ref().filter(|(class, _)| self.lineage.contains(class));
        let is_further = part_of.is_some() || !is_marker && (is_repeat || !is_related);
        let subject = if is_further { self.new_node(&case.lineage[0]) } else { self.page.clone() };
        if let Some((_, property)) = part_of {
            self.triples.add(self.page, &property.iri, subject.clone());
        } else if !is_further && !is_marker && is_more_specific {
            self.lineage = &case.lineage;
        }
        case.lineage.iter().for_each(|class| self.triples.add_type(&subject, class));
        self.apply(&subject, &case.rules, template);
    }

    /// Applies some rules, and returns whether a parameter gave a value.
    fn apply(&mut self, subject: &NamedNode, rules: &[MappingRule], template: &Call<'_>) -> bool {
        let before = self.triples.count;
        for rule in rules {
            match rule {
                MappingRule::Property(rule) => {
                    let items = self.items(template, &rule.parameter);
                    for property in [&rule.property].into_iter().chain(&rule.specific) {
                        self.add_values(subject, property, &items, &rule.options);
                    }
                }
                MappingRule::Constant { .. } => {}
                MappingRule::Point { source, property } => {
                    let Some(point) = self.point(source, template) else { continue };
                    let place = property.as_ref().map(|property| self.linked_node(subject, property));
                    self.triples.add_point(place.as_ref().unwrap_or(subject), point);
                }
                MappingRule::Interval { parameter, start, end } => {
                    let dates = self.items(template, parameter).first().map(interval).unwrap_or_default();
                    for (property, found) in [start, end].into_iter().zip(dates) {
                        if let Some(literal) = found.and_then(|found| date(found, property)) {
                            self.triples.add(subject, &property.iri, literal);
                        }
                    }
                }
                MappingRule::Node { lineage, property, rules } => {
                    self.add_node(subject, property, lineage, rules, template)
                }
            }
        }
        let has_values = self.triples.count > before;
        // A further thing with nothing but constants does not exist.
        if has_values || subject == self.page {
            self.add_constants(subject, rules);
        }
        has_values
    }

    fn add_constants(&mut self, subject: &NamedNode, rules: &[MappingRule]) {
        for rule in rules {
            if let MappingRule::Constant { property, value } = rule {
                let items = value::items(&[Node::Text(value)], &self.wiki.site);
                self.add_values(subject, property, &items, &ValueOptions { is_title: true, ..ValueOptions::default() });
            }
        }
    }

    fn add_node(
        &mut self,
        subject: &NamedNode,
        property: &Property,
        lineage: &[String],
        rules: &[MappingRule],
        template: &Call<'_>,
    ) {
        let before = self.nodes;
        let node = self.new_node(&lineage[0]);
        if self.apply(&node, rules, template) {
            lineage.iter().for_each(|class| self.triples.add_type(&node, class));
            self.triples.add(subject, &property.iri, node);
        } else {
            self.nodes = before;
        }
    }

    fn add_values(&mut self, subject: &NamedNode, property: &Property, items: &[Item], options: &ValueOptions) {
        for object in objects(items, property, options, self.wiki) {
            self.triples.add(subject, &property.iri, object);
        }
    }

    fn point(&self, source: &PointSource, template: &Call<'_>) -> Option<Point> {
        match source {
            PointSource::Template(parameter) => self.items(template, parameter).iter().find_map(|item| item.point),
            PointSource::Parts(axes) => {
                let [latitude, longitude] = axes.each_ref().map(|parameters| {
                    let parts: Vec<_> =
                        parameters.iter().map(|name| field(template, name).unwrap_or_default()).collect();
                    angle(parts.iter().map(String::as_str))
                });
                Point::new(latitude?, longitude?)
            }
        }
    }

    fn items(&self, template: &Call<'_>, parameter: &str) -> Vec<Item> {
        template.get(parameter).map(|value| value::items(value, &self.wiki.site)).unwrap_or_default()
    }

    fn linked_node(&mut self, subject: &NamedNode, property: &Property) -> NamedNode {
        let node = self.new_node(&property.iri);
        self.triples.add(subject, &property.iri, node.clone());
        node
    }

    /// Names a further thing after the article and the last part of `kind`, as `Page__CareerStation__3`.
    fn new_node(&mut self, kind: &str) -> NamedNode {
        self.nodes += 1;
        let kind = kind.rsplit(['/', '#']).next().unwrap_or_default();
        NamedNode::new_unchecked(format!("{}__{kind}__{}", self.page.as_str(), self.nodes))
    }
}

/// The start and end of `1990–1995`, `2001–03` or `May 1990 – present`. A single date is both.
fn interval(item: &Item) -> [Option<Date>; 2] {
    if let [start, end, ..] = item.dates[..] {
        return [Some(start), Some(end)];
    }
    let text = item.main_text().unwrap_or_default();
    let find = |text: &str| Date::find(text.trim()).map(|(date, _)| date);
    let halves = ["–", "—", " - ", " to ", " bis "].iter().find_map(|dash| text.split_once(dash));
    let Some((from, to)) = halves.or_else(|| text.split_once('-').filter(|_| text.matches('-').count() == 1)) else {
        return [find(text); 2];
    };
    let in_same_century = || {
        let from = from.trim();
        let to = to.trim();
        let is_short = from.len() == 4 && to.len() == 2 && from.get(2..)? < to;
        is_short.then(|| Date::from_parts(&format!("{}{to}", &from[..2]), "", ""))?
    };
    [find(from), find(to).or_else(in_same_century)]
}
