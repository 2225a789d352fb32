//! Holds the design to the proportions and rates that the docs give.

use std::collections::{BTreeSet, HashSet};

use super::design::Design;
use super::odds::{Hosting, SiteState};
use super::parameters::{SimDate, World};
use super::truth::Truth;

fn seeds(world: World) -> Vec<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    let iris = |path| {
        let text = std::fs::read_to_string(path).unwrap();
        text.lines().skip(1).map(|line| line.split([',', '#']).next().unwrap().to_owned()).collect()
    };
    world.write_seeds(folder.path()).unwrap().into_iter().map(|(_, path)| iris(path)).collect()
}

fn sites(world: World) -> impl Iterator<Item = Design> {
    (0..world.hosts).map(move |number| Design::new(world, number))
}

#[test]
fn the_smallest_web_shows_every_format_rule_verdict_and_remote_failure_on_the_first_two_dates() {
    for world in [SimDate::First, SimDate::Second].map(|date| World::new(0, date)) {
        let truths: Vec<_> = seeds(world).concat().iter().map(|iri| world.truth(iri).unwrap()).collect();
        let kinds =
            |column: fn(&Truth) -> Option<&'static str>| -> BTreeSet<_> { truths.iter().filter_map(column).collect() };
        assert_eq!(kinds(|truth| truth.rdf_format).len(), 7);
        assert_eq!(kinds(|truth| truth.cdiri_rule).len(), 5);
        assert_eq!(kinds(|truth| Some(truth.verdict)).len(), 8);
        // The three failures of a cut-off are not counted, and four others never occur.
        assert_eq!(kinds(|truth| truth.failure).len(), 20);
    }
}

#[test]
fn every_date_has_the_same_iris() {
    let iris = |date| sites(World::new(1000, date)).map(|site| (site.pages, site.listed_iri(0))).collect::<Vec<_>>();
    assert!((2..=12).all(|date| iris(SimDate::from_repr(date).unwrap()) == iris(SimDate::First)));
}

#[test]
fn the_seed_sets_overlap_in_part() {
    let sets: Vec<HashSet<_>> = seeds(World::new(0, SimDate::First)).into_iter().map(HashSet::from_iter).collect();
    assert!(!sets[0].is_disjoint(&sets[1]));
    assert!(!sets[0].is_subset(&sets[1]) && !sets[1].is_subset(&sets[0]));
}

#[test]
fn a_twentieth_of_the_names_get_no_answer_and_a_third_of_the_sites_are_on_platforms() {
    let world = World::new(20_000, SimDate::First);
    let fraction = |holds: fn(&Design) -> bool| sites(world).filter(holds).count() as f64 / 20_000.0;
    assert!((fraction(|site| site.health == SiteState::Unanswered) - 0.05).abs() < 0.005);
    assert!((fraction(|site| site.hosting != Hosting::Own) - 1.0 / 3.0).abs() < 0.015);
}

#[test]
fn links_die_at_the_designed_rate() {
    let verdict = |date, iri: &str| World::new(20_000, date).truth(iri).unwrap().verdict;
    let works = |verdict| matches!(verdict, "alive" | "moved");
    let iris = sites(World::new(20_000, SimDate::First)).map(|site| site.listed_url(0));
    let iris: Vec<_> = iris.filter(|iri| works(verdict(SimDate::First, iri))).collect();
    for date in [SimDate::Second, SimDate::Sixth, SimDate::Twelfth] {
        let seen: Vec<_> = iris.iter().map(|iri| verdict(date, iri)).filter(|verdict| *verdict != "blocked").collect();
        let survival = seen.iter().filter(|verdict| works(verdict)).count() as f64 / seen.len() as f64;
        let designed = World::YEARLY_SURVIVAL.powi(date as i32 - 1);
        assert!((survival - designed).abs() < 0.025, "{survival} on {date:?}, not {designed}");
    }
}
