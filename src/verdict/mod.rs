//! Whether a link still works. These are pure judgements: the caller brings all the evidence.
//!
//! [`Evidence`] is what one attempt at an IRI met. Where that leaves a doubt, judging it asks for a
//! *control*: a request for a name that cannot exist, which shows what the host's "not found" looks like.
//!
//! ```
//! use ldhealth::verdict::{Evidence, Marks, Reason, Redirect, Verdict};
//!
//! let redirects = [Redirect { status: 301, target: "http://a.test/en/" }];
//! let evidence = Evidence::without_body("http://a.test/news/story", &redirects, Some(200), None);
//! let judgement = evidence.judge_without_controls(Marks::built_in());
//! assert_eq!((judgement.verdict(), judgement.reason), (Verdict::Soft404, Reason::SentHome));
//! ```

mod content;
mod control;
mod digest;
mod evidence;
mod likeness;
mod marks;
mod names;
mod phrases;
mod rules;
pub(crate) mod url_parts;
mod walls;

pub use content::BodyContent;
pub(crate) use control::is_control;
pub use control::{Control, ControlAnswer, ControlNeeded};
pub use evidence::{Evidence, Naming, Redirect};
pub use marks::Marks;
pub use names::{Reason, Verdict};
pub use rules::Judgement;
