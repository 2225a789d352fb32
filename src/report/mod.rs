//! Tables, figures and pages from the results of [`analysis`](crate::analysis).

pub(crate) mod archive;
pub mod compare;
mod figure;
mod folder;
mod page;
pub mod series;
mod settings;
mod studies;
mod study;
mod table;
mod table_latex;
mod text;

use figure::{Axis, Bar, Bars, Chart, Figure, Mark, Plot, Scale, Series, StackedBars};
pub(crate) use folder::PAGE;
use page::{Finding, Tile};
pub use study::{ReportPart, Settings, write};
use table::{Heading, ReportTable, TableCell};
