//! One URI's mementos in order, and what they say without a look at any other URI.

use foldhash::HashMap;
use itertools::Itertools;

use crate::formats::capture::is_redirect;
use crate::formats::moment::Moment;
use crate::io::spill::{self, record, record_as};

record! {
    /// The hash that stands for a SURT key once captures are grouped.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    pub struct KeyHash {
        pub bits: u64,
    }
}

impl KeyHash {
    pub fn of(key: impl AsRef<[u8]>) -> Self {
        Self { bits: spill::hash(key.as_ref()) }
    }
}

record_as!('a, Moment, i64, |time: &Moment| time.0, |seconds| Some(Moment(seconds)));

record! {
    /// A capture among those with its key.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct ListedMemento<'a> {
        pub time: Moment,
        pub status: Option<u16>,
        pub digest: Option<u64>,
        pub revisit: bool,
        /// The original URL. It may be empty in any but the first memento.
        pub url: &'a [u8],
        pub target: Option<RedirectTarget<'a>>,
    }
}

record! {
    /// Where an archived redirect points.
    #[derive(Clone, Copy, Debug)]
    pub struct RedirectTarget<'a> {
        pub key: KeyHash,
        pub url: &'a [u8],
        /// Whether it is an http or https URL.
        pub is_web: bool,
    }
}

impl ListedMemento<'_> {
    pub fn redirects(&self) -> bool {
        self.status.is_some_and(is_redirect)
    }

    /// Whether it is a revisit or a 304, which stand for an earlier capture.
    fn repeats_another(&self) -> bool {
        self.revisit || self.status == Some(304)
    }

    fn target_key(&self) -> Option<KeyHash> {
        self.target.map(|target| target.key)
    }

    fn is_fully_known(&self) -> bool {
        self.status.is_some() && (self.target.is_some() || !self.redirects())
    }
}

/// Where a memento leads, once redirects to its own key have been followed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// To a 200.
    Success,
    /// To another status, into a loop, or off the web.
    Failure,
    /// The input does not say.
    Unknown,
    /// On to the memento of another key that is nearest to this time.
    To(KeyHash, Moment),
}

/// The four kinds of TimeMap of AlSum et al., and one for redirects whose targets are not known.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Category {
    #[strum(serialize = "all_200")]
    All200,
    OneTarget,
    ManyTargets,
    AllRedirects,
    Mixed,
}

/// The distinct mementos of one key, oldest first. It is reused from key to key.
#[derive(Default)]
pub struct UriTimeline<'a> {
    pub key: KeyHash,
    pub mementos: Vec<ListedMemento<'a>>,
}

impl<'a> UriTimeline<'a> {
    /// Replaces the contents. Captures of the same second keep their order.
    pub fn load(&mut self, key: KeyHash, captures: impl Iterator<Item = ListedMemento<'a>>) {
        self.key = key;
        self.mementos.clear();
        self.mementos.extend(captures);
        if !self.mementos.is_sorted_by_key(|memento| memento.time) {
            self.mementos.sort_by_key(|memento| memento.time);
        }
        self.drop_repeats();
        if self.mementos.iter().any(ListedMemento::repeats_another) {
            self.resolve_revisits();
        }
    }

    fn drop_repeats(&mut self) {
        if self.mementos.is_sorted_by(|a, b| a.time < b.time) {
            return;
        }
        let mut this_second = HashMap::default();
        let mut kept = 0;
        for index in 0..self.mementos.len() {
            let memento = self.mementos[index];
            if kept > 0 && self.mementos[kept - 1].time != memento.time {
                this_second.clear();
                this_second.shrink_to(8);
            }
            let first = *this_second.entry((memento.status, memento.digest)).or_insert(kept);
            if first == kept {
                self.mementos[kept] = memento;
                kept += 1;
            } else if self.mementos[first].target.is_none() {
                self.mementos[first].target = memento.target;
            }
        }
        self.mementos.truncate(kept);
    }

    /// Gives revisits and 304s the status and target of the captures that they stand for.
    ///
    /// All empty bodies share a digest, so it is the latest capture with that digest that counts.
    fn resolve_revisits(&mut self) {
        let revisited = self.mementos.iter().filter(|memento| memento.revisit).filter_map(|memento| memento.digest);
        let mut latest: HashMap<u64, ListedMemento> =
            revisited.map(|digest| (digest, ListedMemento::default())).collect();
        let mut previous = ListedMemento::default();
        for second in self.mementos.chunk_by_mut(|a, b| a.time == b.time) {
            // Within one second the order of rows says nothing, and a revisit comes after its original.
            for revisits in [false, true] {
                for memento in second.iter_mut().filter(|memento| memento.repeats_another() == revisits) {
                    if memento.status == Some(304) {
                        memento.status = previous.status;
                        memento.target = previous.target;
                    } else if let Some(earlier) = memento.digest.and_then(|digest| latest.get_mut(&digest)) {
                        if revisits && memento.status.is_none_or(|own| Some(own) == earlier.status) {
                            memento.status = earlier.status;
                            memento.target = memento.target.or(earlier.target);
                        }
                        *earlier = *memento;
                    }
                    previous = *memento;
                }
            }
        }
    }

    /// The changes that the input proves, and the most that it allows.
    pub fn changes(&self) -> (usize, usize) {
        let mut least = 0;
        let mut last = ListedMemento::default();
        for memento in self.mementos.iter().filter(|memento| memento.status.is_some()) {
            let moved = last.target_key().zip(memento.target_key()).is_some_and(|(from, to)| from != to);
            least += usize::from(last.status.is_some() && (last.status != memento.status || moved));
            if last.status != memento.status || memento.target.is_some() {
                last = *memento;
            }
        }
        let same = |a: &ListedMemento, b: &ListedMemento| {
            a.is_fully_known() && (a.status, a.target_key()) == (b.status, b.target_key())
        };
        (least, self.mementos.iter().tuple_windows().filter(|(a, b)| !same(a, b)).count())
    }

    /// The category, unless it depends on statuses that are not known.
    pub fn category(&self) -> Option<Category> {
        let known = || self.mementos.iter().filter(|memento| memento.status.is_some());
        let all_200 = known().all(|memento| memento.status == Some(200));
        if !all_200 && !known().all(ListedMemento::redirects) {
            Some(Category::Mixed)
        } else if self.mementos.is_empty() || known().count() < self.mementos.len() {
            None
        } else if all_200 {
            Some(Category::All200)
        } else if !known().filter_map(ListedMemento::target_key).all_equal() {
            Some(Category::ManyTargets)
        } else if known().all(ListedMemento::is_fully_known) {
            Some(Category::OneTarget)
        } else {
            Some(Category::AllRedirects)
        }
    }

    /// Where each memento leads.
    pub fn destinations(&self) -> impl Iterator<Item = Destination> {
        let to_itself = |memento: &ListedMemento| memento.target_key() == Some(self.key);
        // The nearest mementos on either side that do not redirect to this key.
        let mut before = None;
        let mut after = 0;
        self.mementos.iter().enumerate().map(move |(index, memento)| {
            if !to_itself(memento) {
                before = before.filter(|before: &&ListedMemento| before.time == memento.time).or(Some(memento));
                return destination(memento);
            }
            after = after.max(index);
            while self.mementos.get(after).is_some_and(to_itself) {
                after += 1;
            }
            let others = before.into_iter().chain(self.mementos.get(after));
            others.min_by_key(|other| memento.time.nearness(other.time)).map_or(Destination::Failure, destination)
        })
    }
}

fn destination(memento: &ListedMemento) -> Destination {
    match (memento.status, memento.target) {
        (Some(200), _) => Destination::Success,
        (_, Some(target)) if target.is_web => Destination::To(target.key, memento.time),
        _ if memento.is_fully_known() => Destination::Failure,
        _ => Destination::Unknown,
    }
}
