//! Tables, figures and pages from the results of [`analysis`](crate::analysis).

pub mod archive;
pub mod compare;
mod figure;
mod folder;
mod page;
mod print;
mod settings;
mod study;
mod table;
mod text;

pub use figure::{Axis, Bar, Bars, Chart, Figure, Mark, Plot, Scale, Series, Shares};
pub use folder::announce;
pub use page::{Finding, Page, Section, Tile};
pub use study::{Extent, write, write_only};
pub use table::{Cell, Heading, Table};
