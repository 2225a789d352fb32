//! Horizontal bars.

use plotters::style::text_anchor::HPos;
use plotters::style::{Color, RGBColor, WHITE};

use super::axis::{Axis, Scale};
use super::canvas::{Canvas, Coordinates, GRID, INK, QUIET, Shape, WIDTH, colour, shorten, text_width};
use crate::report::text;

/// One bar.
#[derive(Clone, Copy, Debug)]
pub struct Bar {
    /// Its length.
    pub percent: f64,
    /// How far it could reach; drawn as a pale extension.
    pub at_most: f64,
    /// Its 95% interval; drawn as a thin line.
    pub interval: Option<(f64, f64)>,
}

impl Bar {
    /// A bar with an upper bound.
    pub fn bounded(percent: f64, at_most: f64) -> Self {
        Self { percent, at_most, interval: None }
    }

    /// Where its label starts.
    fn end(&self) -> f64 {
        self.interval.map_or(self.at_most, |(_, high)| high.max(self.at_most))
    }

    fn label(&self) -> String {
        match self.interval {
            Some((low, high)) => format!("{} ({}–{})", text::percent(self.percent), low.floor(), high.ceil()),
            None => text::range(self.percent, self.at_most),
        }
    }
}

impl From<f64> for Bar {
    fn from(percent: f64) -> Self {
        Self::bounded(percent, percent)
    }
}

/// Rows of bars, with a bar for each series.
#[derive(Clone, Debug)]
pub struct Bars {
    /// What the percentages are of.
    pub axis: String,
    /// The legend. A single series may have an empty name.
    pub series: Vec<String>,
    /// Each row's label, and its bars in the order of `series`; `None` is unknown.
    pub rows: Vec<(String, Vec<Option<Bar>>)>,
}

impl Bars {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        const THICKNESS: f64 = 16.0;
        const GAP: f64 = 12.0;
        let named = self.series.iter().map(String::as_str).filter(|name| !name.is_empty());
        for (index, key) in canvas.legend(named).into_iter().enumerate() {
            swatch(canvas, key, colour(index));
        }
        let pitch = THICKNESS * self.series.len() as f64 + GAP;
        let bars = || self.rows.iter().flat_map(|row| &row.1).flatten();
        let longest = bars().map(|bar| bar.end()).fold(0.0, f64::max);
        let room = 8.0 + bars().map(|bar| text_width(&bar.label())).fold(12.0, f64::max);
        let labels: Vec<&str> = self.rows.iter().map(|row| row.0.as_str()).collect();
        let (top, across) = frame(canvas, &labels, pitch, (&self.axis, longest), WIDTH - room);
        for (row, (_, bars)) in self.rows.iter().enumerate() {
            for (index, bar) in bars.iter().enumerate() {
                let y = top + row as f64 * pitch + GAP / 2.0 + index as f64 * THICKNESS;
                let Some(bar) = bar else {
                    canvas.text("unknown", (across(0.0) + 4.0, y + THICKNESS / 2.0), HPos::Left, QUIET);
                    continue;
                };
                // An interval's line must show against its bar.
                let solid = if bar.interval.is_some() { colour(4) } else { colour(index) };
                for (percent, fill) in [(bar.at_most, pale(solid)), (bar.percent, solid)] {
                    canvas.add(Shape::Box((across(0.0), y + 1.0), (across(percent), y + THICKNESS - 1.0), fill));
                }
                if let Some((low, high)) = bar.interval {
                    let middle = y + THICKNESS / 2.0;
                    canvas.add(Shape::Line(vec![(across(low), middle), (across(high), middle)], INK, 1.25));
                }
                canvas.text(&bar.label(), (across(bar.end()) + 4.0, y + THICKNESS / 2.0), HPos::Left, INK);
            }
        }
    }
}

/// Bars of equal length, each divided into the same parts.
#[derive(Clone, Debug)]
pub struct StackedBars {
    /// What the percentages are of.
    pub axis: String,
    /// Each part's name and its colour as red, green and blue.
    pub parts: Vec<(String, [u8; 3])>,
    /// Each row's label, and its percentages in the order of `parts`.
    pub rows: Vec<(String, Vec<f64>)>,
}

impl StackedBars {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let (pitch, half) = if self.rows.len() > 8 { (21.0, 8.5) } else { (40.0, 14.0) };
        let fills: Vec<_> = self.parts.iter().map(|&(_, [red, green, blue])| RGBColor(red, green, blue)).collect();
        for (key, &fill) in canvas.legend(self.parts.iter().map(|part| part.0.as_str())).into_iter().zip(&fills) {
            swatch(canvas, key, fill);
        }
        let labels: Vec<&str> = self.rows.iter().map(|row| row.0.as_str()).collect();
        let (top, across) = frame(canvas, &labels, pitch, (&self.axis, 100.0), WIDTH - 20.0);
        for (row, (_, percents)) in self.rows.iter().enumerate() {
            let middle = top + (row as f64 + 0.5) * pitch;
            let mut start = 0.0;
            for (&percent, &fill) in percents.iter().zip(&fills).filter(|part| *part.0 > 0.0) {
                let from = across(start);
                let to = across(start + percent);
                canvas.add(Shape::Box((from, middle - half), (to, middle + half), fill));
                let label = format!("{percent:.0}");
                if text_width(&label) + 4.0 < to - from {
                    let (red, green, _) = fill.rgb();
                    let ink = if u16::from(red) + 2 * u16::from(green) < 420 { WHITE } else { INK };
                    canvas.text(&label, ((from + to) / 2.0, middle), HPos::Center, ink);
                }
                start += percent;
            }
        }
    }
}

/// Draws the row labels and the percent axis. Returns the top of the rows, and where a percentage lies.
fn frame(
    canvas: &mut Canvas,
    labels: &[&str],
    pitch: f64,
    (axis, longest): (&str, f64),
    right: f64,
) -> (f64, impl Fn(f64) -> f64 + use<>) {
    let labels: Vec<String> = labels.iter().map(|label| shorten(label)).collect();
    let left = 16.0 + labels.iter().map(|label| text_width(label)).fold(0.0, f64::max);
    let top = canvas.bottom;
    let base = canvas.bottom + pitch * labels.len() as f64;
    let fitted = Axis::new(axis, Scale::Percent).fit([longest].into_iter());
    let ticks = fitted.ticks.clone();
    let across = move |percent| left + fitted.place(percent) * (right - left);
    for (value, label) in ticks {
        let line = if value == 0.0 { QUIET } else { GRID };
        canvas.add(Shape::Line(vec![(across(value), top), (across(value), base)], line, 1.0));
        canvas.text(&label, (across(value), base + 12.0), HPos::Center, QUIET);
    }
    for (row, label) in labels.iter().enumerate() {
        canvas.text(label, (left - 8.0, top + (row as f64 + 0.5) * pitch), HPos::Right, INK);
    }
    canvas.text(axis, ((left + right) / 2.0, base + 32.0), HPos::Center, INK);
    canvas.bottom = base + 44.0;
    (top, across)
}

fn swatch(canvas: &mut Canvas, (x, y): Coordinates, fill: RGBColor) {
    canvas.add(Shape::Box((x - 4.0, y - 6.0), (x + 9.0, y + 6.0), fill));
}

fn pale(RGBColor(red, green, blue): RGBColor) -> RGBColor {
    let [red, green, blue] = [red, green, blue].map(|channel| 255 - (255 - channel) / 4);
    RGBColor(red, green, blue)
}
