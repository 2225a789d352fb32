//! Figures, drawn once as SVG and converted to PDF.

mod axis;
mod bars;
mod canvas;
mod plot;

use std::sync::{Arc, LazyLock};

use anyhow::{Result, anyhow};
use svg2pdf::usvg;

pub use axis::{Axis, Scale};
pub use bars::{Bar, Bars, StackedBars};
pub use canvas::COLOURS;
pub use plot::{Mark, Plot, Series};

/// What a figure shows.
#[derive(Clone, Debug)]
pub enum Chart {
    /// Lines and dots on two axes.
    Plot(Plot),
    /// Percentages as horizontal bars.
    Bars(Bars),
    /// Wholes that are divided into parts.
    StackedBars(StackedBars),
}

/// A figure that is written as `figures/NAME.{svg,pdf}` and shown on the page.
#[derive(Clone, Debug)]
pub struct Figure {
    pub(super) name: String,
    pub(super) title: String,
    pub(super) note: String,
    pub(super) sql: Option<String>,
    chart: Chart,
}

impl Figure {
    /// A figure, whose `note` says how to read it.
    pub fn new(name: &str, title: &str, note: &str, chart: Chart) -> Self {
        Self { name: name.into(), title: title.into(), note: note.into(), sql: None, chart }
    }

    /// Names the SQL that gives the figure's data.
    pub fn sql(mut self, sql: String) -> Self {
        self.sql = Some(sql);
        self
    }

    pub(super) fn svg(&self, simulated: bool) -> Result<String> {
        let mut canvas = canvas::Canvas::new(simulated);
        match &self.chart {
            Chart::Plot(plot) => plot.draw(&mut canvas),
            Chart::Bars(bars) => bars.draw(&mut canvas),
            Chart::StackedBars(fractions) => fractions.draw(&mut canvas),
        }
        canvas.svg()
    }
}

/// Converts a figure to PDF with its font embedded, whatever fonts this machine has.
pub(super) fn pdf(svg: &str) -> Result<Vec<u8>> {
    static FONTS: LazyLock<Arc<usvg::fontdb::Database>> = LazyLock::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_source(usvg::fontdb::Source::Binary(Arc::new(dejavu::sans::regular())));
        Arc::new(fonts)
    });
    let tree = usvg::Tree::from_str(svg, &usvg::Options { fontdb: FONTS.clone(), ..Default::default() })?;
    svg2pdf::to_pdf(&tree, Default::default(), Default::default()).map_err(|error| anyhow!("{error}"))
}
