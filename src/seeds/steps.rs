//! The steps that make seeds.

use super::job::SeedJob;
use super::{gather, merge, origins, scatter};
use crate::io::jobs::{Job, Step};

impl Job for SeedJob {
    const STEPS: &'static [Step<Self>] = &[
        Step { name: "scatter", spread: true, run: scatter::run },
        Step { name: "gather", spread: true, run: gather::run },
        Step { name: "origins", spread: true, run: origins::run },
        Step { name: "count", spread: true, run: merge::count },
        Step { name: "merge", spread: false, run: merge::run },
    ];
}
