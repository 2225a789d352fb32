//! Tables, figures and pages from the results of [`analysis`](crate::analysis).

pub mod archive;
pub mod compare;
mod figure;
mod folder;
mod page;
mod print;
pub mod series;
mod settings;
mod studies;
mod study;
mod table;
mod table_latex;
mod text;

pub use figure::{Axis, Bar, Bars, Chart, Figure, Mark, Plot, Scale, Series, StackedBars};
pub use folder::PAGE;
pub use page::{Finding, ReportPage, Section, Tile};
pub use study::{ReportPart, Settings, write};
pub use table::{Heading, ReportTable, TableCell};
