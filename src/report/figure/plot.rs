//! Lines and dots on two axes.

use std::collections::HashSet;

use itertools::Itertools;
use plotters::style::text_anchor::HPos;

use super::axis::{Axis, FittedAxis};
use super::canvas::{COLOURS, Canvas, Coordinates, GRID, INK, QUIET, Shape, WIDTH, colour, text_width};

/// The height of the axes, and that of each panel where there are several.
const HEIGHT: f64 = 240.0;
const PANEL_HEIGHT: f64 = 150.0;

/// How a series is drawn.
#[derive(Clone, Copy, Debug)]
pub enum Mark {
    /// A solid line.
    Line,
    /// A solid line with a dot at each point.
    Marked,
    /// A dashed line.
    Dashed,
    /// Dots alone.
    Dots,
}

/// Points that belong together.
#[derive(Clone, Debug)]
pub struct Series {
    label: String,
    colour: usize,
    mark: Mark,
    points: Vec<Coordinates>,
    intervals: Vec<(f64, f64)>,
}

impl Series {
    /// A series in the `colour`-th colour of the palette.
    pub fn new(label: &str, colour: usize, mark: Mark, points: Vec<(f64, f64)>) -> Self {
        Self { label: label.into(), colour, mark, points, intervals: Vec::new() }
    }

    /// Gives each point an interval: a band around a plain line, and otherwise a whisker.
    pub fn intervals(self, intervals: Vec<(f64, f64)>) -> Self {
        Self { intervals, ..self }
    }

    fn draw_intervals(&self, canvas: &mut Canvas, place: impl Fn(f64, f64) -> Coordinates) {
        let ends =
            self.points.iter().zip(&self.intervals).map(|(&(x, _), &(low, high))| (place(x, low), place(x, high)));
        if matches!(self.mark, Mark::Line) && self.intervals.len() > 1 {
            let (lows, highs): (Vec<_>, Vec<_>) = ends.unzip();
            // The last step of a staircase has no width, so its interval is drawn as a line.
            canvas.add(Shape::Line(
                lows.last().into_iter().chain(highs.last()).copied().collect(),
                colour(self.colour),
                1.0,
            ));
            canvas.add(Shape::Area(lows.into_iter().chain(highs.into_iter().rev()).collect(), colour(self.colour)));
        } else {
            ends.for_each(|(low, high)| canvas.add(Shape::Line(vec![low, high], colour(self.colour), 1.0)));
        }
    }

    fn draw(&self, canvas: &mut Canvas, line: Vec<Coordinates>, dots: &[Coordinates]) {
        let colour = colour(self.colour);
        // A line of one point would not show.
        let mark = if line.len() == 1 { Mark::Dots } else { self.mark };
        match mark {
            Mark::Line | Mark::Marked => canvas.add(Shape::Line(line, colour, 2.0)),
            Mark::Dashed => canvas.add(Shape::Dashes(line, colour)),
            Mark::Dots => {}
        }
        let radius = match mark {
            Mark::Line | Mark::Dashed => return,
            Mark::Marked => 3.25,
            Mark::Dots => 2.25,
        };
        dots.iter().for_each(|&dot| canvas.add(Shape::Dot(dot, colour, radius)));
    }
}

/// Series on shared axes. Where colours would repeat, they go into further panels with the same axes.
#[derive(Clone, Debug)]
pub struct Plot {
    /// The horizontal axis.
    pub x: Axis,
    /// The vertical axis.
    pub y: Axis,
    /// Drawn in this order.
    pub series: Vec<Series>,
}

impl Plot {
    pub(super) fn draw(&self, canvas: &mut Canvas) {
        let points = || self.series.iter().flat_map(|series| &series.points);
        let highs = self.series.iter().flat_map(|series| &series.intervals).map(|interval| interval.1);
        let x = self.x.fit(points().map(|point| point.0));
        let y = self.y.fit(points().map(|point| point.1).chain(highs));
        let panels = self.series.iter().map(|series| series.colour / COLOURS + 1).max().unwrap_or(1);
        for panel in 0..panels {
            let series = self.series.iter().filter(|series| series.colour / COLOURS == panel).collect_vec();
            self.draw_panel(canvas, &series, [&x, &y], if panels > 1 { PANEL_HEIGHT } else { HEIGHT });
        }
    }

    fn draw_panel(&self, canvas: &mut Canvas, series: &[&Series], [x, y]: [&FittedAxis; 2], height: f64) {
        let keys = canvas.legend(series.iter().map(|series| series.label.as_str()));
        let left = 32.0 + y.ticks.iter().map(|tick| text_width(&tick.1)).fold(0.0, f64::max);
        let right = WIDTH - 20.0;
        let top = canvas.bottom + 4.0;
        let base = top + height;
        let across = |value| left + x.place(value) * (right - left);
        let up = |value| base - y.place(value) * height;

        let mut free = 0.0;
        for (value, label) in &x.ticks {
            let at = across(*value);
            let half = text_width(label) / 2.0;
            canvas.add(Shape::Line(vec![(at, top), (at, base)], GRID, 1.0));
            let at = at.min(WIDTH - half - 2.0);
            if at - half >= free {
                canvas.text(label, (at, base + 13.0), HPos::Center, QUIET);
                free = at + half + 6.0;
            }
        }
        for (value, label) in &y.ticks {
            canvas.add(Shape::Line(vec![(left, up(*value)), (right, up(*value))], GRID, 1.0));
            canvas.text(label, (left - 7.0, up(*value)), HPos::Right, QUIET);
        }
        canvas.add(Shape::Line(vec![(left, top), (left, base), (right, base)], QUIET, 1.0));
        canvas.text(&self.x.label, ((left + right) / 2.0, base + 33.0), HPos::Center, INK);
        canvas.add(Shape::Upright(self.y.label.clone(), (11.0, top + height / 2.0)));

        series.iter().for_each(|series| series.draw_intervals(canvas, |x, y| (across(x), up(y))));
        for (series, key) in series.iter().zip(keys) {
            series.draw(canvas, vec![(key.0 - 9.0, key.1), (key.0 + 9.0, key.1)], &[key]);
            let placed = thinned(series.points.iter().map(|point| (across(point.0), up(point.1))));
            series.draw(canvas, placed.clone(), &placed);
        }
        canvas.bottom = base + 45.0;
    }
}

/// One point for each pixel, so that a figure's size does not grow with its data.
fn thinned(points: impl Iterator<Item = Coordinates>) -> Vec<Coordinates> {
    let mut seen = HashSet::new();
    points.filter(|(x, y)| x.is_finite() && y.is_finite() && seen.insert((*x as i32, *y as i32))).collect()
}
