//! The seed lists: IRIs from Linked Data dumps, and a table of cited links with their years.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::design::Design;
use super::dice::{Choice, Odds};
use super::names;
use super::odds::{PageState, Style};
use super::parameters::{SimDate, World};

const FIRST_YEAR: u64 = 2005;
const YEARS: u64 = 20;

/// Which seed sets hold a page.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ListedIn {
    Lod,
    Links,
    Both,
}

impl World {
    /// Writes the seed lists into `folder`, and returns each set's name and file.
    pub fn write_seeds(&self, folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
        let paths = ["lod.txt", "links.csv"].map(|name| folder.join(name));
        let mut lod = BufWriter::new(File::create(&paths[0])?);
        let mut links = BufWriter::new(File::create(&paths[1])?);
        writeln!(lod, "# Simulated IRIs, from `ldhealth demo`.")?;
        writeln!(links, "url,year,dataset")?;
        let at_first = Self::new(self.hosts, SimDate::First);
        for site in (0..self.hosts).map(|number| Design::new(at_first, number)) {
            for page in 0..site.pages {
                let iri = site.listed_iri(page);
                let listed_in = listed_in(&site, page);
                if listed_in != ListedIn::Links {
                    writeln!(lod, "{iri}")?;
                }
                if listed_in != ListedIn::Lod {
                    writeln!(links, "{iri},{},simulated {}", year(&site, page), names::subject(site.dice))?;
                }
            }
        }
        lod.flush()?;
        links.flush()?;
        Ok(["lod", "links"].map(String::from).into_iter().zip(paths).collect())
    }
}

fn listed_in(site: &Design, page: u32) -> ListedIn {
    use ListedIn::{Both, Links, Lod};
    let sites: Odds<_> = match site.style {
        _ if site.is_hub() => &[(1, Both)],
        Style::Html | Style::AnySlug | Style::Embedded | Style::Mention => &[(3, Lod), (5, Links), (2, Both)],
        _ => &[(7, Lod), (1, Links), (2, Both)],
    };
    match site.dice.draw(sites, Choice::SiteListing, 0) {
        Both => site.dice.draw(&[(1, Lod), (1, Links), (3, Both)], Choice::PageListing, page),
        one => one,
    }
}

/// When a link was cited. Sound pages take the later of two random years, so that rot grows with age.
fn year(site: &Design, page: u32) -> u64 {
    let random = site.dice.roll(Choice::Year, page);
    let [one, other] = [random, random >> 32].map(|bits| FIRST_YEAR + bits % YEARS);
    if site.health.is_living() && site.page(page) == PageState::Fine { one.max(other) } else { one }
}
