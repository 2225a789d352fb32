//! Finds the mapping of a template, through the redirects of the mappings wiki and of the dump's own wiki.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use foldhash::HashMap;
use itertools::Itertools;

use super::ontology::Ontology;
use super::rules::{Mapping, RuleReader};
use crate::formats::wiki::markup::{self, Node};
use crate::formats::wiki::site::{MAIN, TEMPLATE};
use crate::formats::wiki::{Article, Dump, Site, visible};
use crate::io::input;
use crate::io::progress::Monitor;

/// Longer chains of redirects are taken for loops.
const MAX_REDIRECTS: usize = 10;

/// The mappings of one language, by the titles of their templates.
pub struct Mappings {
    by_template: HashMap<String, Mapping>,
    /// Where mapping pages redirect to.
    aliases: HashMap<String, String>,
    /// Where templates redirect to, by the address of their wiki.
    redirects: HashMap<String, HashMap<String, String>>,
    /// The language that the titles of the mapping pages name.
    pub language: Option<String>,
}

impl Mappings {
    /// Reads an XML export of the mappings wiki, and the ontology that it uses.
    pub fn read(path: &Path, ontology: &Path, monitor: &Monitor) -> Result<Self> {
        let ontology = Ontology::read(ontology)?;
        let mut pages = Vec::new();
        let copy = |batch: &[Article<'_>]| {
            Ok(batch.iter().map(|page| (page.title.to_string(), visible(&page.text))).collect_vec())
        };
        Dump::new(input::open(path)?.text())?.pages(None, copy, |batch| {
            pages.extend(batch);
            Ok(())
        })?;
        let mut reader = RuleReader { ontology: &ontology, skipped: BTreeMap::new() };
        let mut mappings = Self {
            by_template: HashMap::default(),
            aliases: HashMap::default(),
            redirects: HashMap::default(),
            language: None,
        };
        for (title, text) in &pages {
            let Some((language, template)) = split_title(title) else { continue };
            let nodes = markup::parse(text);
            if let Some((_, target)) = redirect_target(&nodes).and_then(split_title) {
                mappings.aliases.insert(template, target);
            } else if let Some(mapping) = reader.mapping(&nodes) {
                mappings.by_template.insert(template, mapping);
                mappings.language = language.map(String::from);
            }
        }
        let name = input::name(path);
        ensure!(!mappings.by_template.is_empty(), "{name} has no page with a TemplateMapping or ConditionalMapping");
        if !reader.skipped.is_empty() {
            let counts = reader.skipped.iter().map(|(cause, count)| format!("{cause}: {count}")).join(", ");
            monitor.warn(format_args!("{name}: some mappings are not used ({counts})"));
        }
        Ok(mappings)
    }

    /// Takes in the redirects between the templates of a dump.
    pub fn learn_redirects(&mut self, dump: Dump) -> Result<()> {
        let site = dump.site.clone();
        let known = self.redirects.entry(site.base.clone()).or_default();
        let redirect = |page: &Article<'_>| {
            let target = match &page.redirect {
                Some(target) => template_title(target, &site),
                // Old dumps do not name the target, except in the text.
                None if page.text.starts_with('#') => {
                    template_title(redirect_target(&markup::parse(&page.text))?, &site)
                }
                None => None,
            };
            template_title(&page.title, &site).zip(target)
        };
        dump.pages(
            Some(TEMPLATE),
            |pages| Ok(pages.iter().filter_map(redirect).collect_vec()),
            |pairs| {
                known.extend(pairs);
                Ok(())
            },
        )
    }

    /// The mapping of a template that an article calls by `name`, and the title under which it was found.
    pub fn get(&self, name: &str, site: &Site) -> Option<(&str, &Mapping)> {
        let title = template_title(name, site)?;
        let redirects = self.redirects.get(&site.base);
        let next = |title: &&String| self.aliases.get(*title).or_else(|| redirects?.get(*title));
        let mut titles = std::iter::successors(Some(&title), next).take(MAX_REDIRECTS);
        titles.find_map(|title| self.by_template.get_key_value(title)).map(|(title, mapping)| (title.as_str(), mapping))
    }
}

fn template_title(name: &str, site: &Site) -> Option<String> {
    site.title(name).filter(|title| [MAIN, TEMPLATE].contains(&title.namespace)).map(|title| title.name)
}

/// The language and the template that a title such as `Mapping en:Infobox river` names.
fn split_title(title: &str) -> Option<(Option<&str>, String)> {
    let (prefix, template) = title.split_once(':')?;
    let language = prefix.strip_prefix("Mapping")?.get(1..);
    Some((language, Site::default().title(template)?.name))
}

/// The target of a page that starts with `#REDIRECT`, in any language.
fn redirect_target<'a>(page: &[Node<'a>]) -> Option<&'a str> {
    let [Node::Text(word), Node::Link(link), ..] = page else { return None };
    let word = word.trim().trim_end_matches(':').strip_prefix('#')?;
    (!word.is_empty() && word.chars().all(char::is_alphabetic)).then_some(link.name)
}
