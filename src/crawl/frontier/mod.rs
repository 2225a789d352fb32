//! The rounds of `--depth`: which of the IRIs that documents link to are fetched next.
//!
//! A round depends only on the rows of earlier rounds, so a crawl that is killed plans the same
//! round again. Nothing but the study's tables is kept between rounds.

mod candidates;
mod queues;
mod rounds;
#[cfg(test)]
mod tests;
mod workspace;

pub use queues::Limits;
pub use workspace::Frontier;
