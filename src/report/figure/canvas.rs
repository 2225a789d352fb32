//! Shapes and labels in CSS pixels, laid out from the top down and drawn by plotters.

use anyhow::Result;
use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::io::output::printable;

/// Narrow enough to read on a phone or in one column of a paper.
pub const WIDTH: f64 = 480.0;
pub const INK: RGBColor = RGBColor(0x22, 0x2a, 0x33);
pub const QUIET: RGBColor = RGBColor(0x5c, 0x66, 0x70);
pub const GRID: RGBColor = RGBColor(0xe3, 0xe6, 0xea);

const FONT: &str = "DejaVu Sans, Verdana, sans-serif";
const FONT_SIZE: f64 = 12.5;
/// plotters takes whole coordinates, so curves are smooth only on a grid finer than a pixel.
const UNITS_PER_PIXEL: f64 = 8.0;

pub type Coordinates = (f64, f64);

/// The number of colours that readers can tell apart, and so the most series that share one pair of axes.
pub const COLOURS: usize = 7;

/// The colour of a series, from Okabe and Ito's palette for colour-blind readers.
pub fn colour(index: usize) -> RGBColor {
    const PALETTE: [RGBColor; COLOURS] = [
        RGBColor(0x00, 0x72, 0xb2),
        RGBColor(0xe6, 0x9f, 0x00),
        RGBColor(0x00, 0x9e, 0x73),
        RGBColor(0xcc, 0x79, 0xa7),
        RGBColor(0x56, 0xb4, 0xe9),
        RGBColor(0xd5, 0x5e, 0x00),
        RGBColor(0x33, 0x33, 0x33),
    ];
    PALETTE[index % PALETTE.len()]
}

/// About how wide a label is.
pub fn text_width(text: &str) -> f64 {
    let em = |character| match character {
        'i' | 'j' | 'l' | 'I' | 't' | 'f' | 'r' | ' ' | '.' | ',' | ':' | '-' => 0.36,
        'm' | 'w' | 'M' | 'W' | '%' => 0.96,
        _ => 0.64,
    };
    text.chars().map(em).sum::<f64>() * FONT_SIZE
}

/// A label short enough to leave room for the data. Names often differ at their ends.
pub fn shorten(text: &str) -> String {
    const KEPT: usize = 13;
    let characters: Vec<char> = printable(text).chars().collect();
    if characters.len() <= 2 * KEPT + 1 {
        return characters.iter().collect();
    }
    characters[..KEPT].iter().chain(&['…']).chain(&characters[characters.len() - KEPT..]).collect()
}

pub enum Shape {
    /// Points, colour and thickness.
    Line(Vec<Coordinates>, RGBColor, f64),
    Dashes(Vec<Coordinates>, RGBColor),
    /// Centre, colour and radius.
    Dot(Coordinates, RGBColor, f64),
    Box(Coordinates, Coordinates, RGBColor),
    /// The outline of a pale area that other shapes show through.
    Area(Vec<Coordinates>, RGBColor),
    Text(String, Coordinates, HPos, RGBColor),
    /// Centred text that reads upwards.
    Upright(String, Coordinates),
}

pub struct Canvas {
    shapes: Vec<Shape>,
    /// Where the free space starts.
    pub bottom: f64,
}

impl Canvas {
    pub fn new(simulated: bool) -> Self {
        let mut canvas = Self { shapes: Vec::new(), bottom: 4.0 };
        if simulated {
            canvas.text("Simulated data", (WIDTH - 6.0, 10.0), HPos::Right, RGBColor(0xa8, 0x43, 0x00));
            canvas.bottom = 18.0;
        }
        canvas
    }

    pub fn add(&mut self, shape: Shape) {
        self.shapes.push(shape);
    }

    pub fn text(&mut self, text: &str, at: Coordinates, anchor: HPos, colour: RGBColor) {
        self.add(Shape::Text(text.into(), at, anchor, colour));
    }

    /// Sets labels in as many lines as they need, and returns the centre of each one's key.
    pub fn legend<'a>(&mut self, labels: impl IntoIterator<Item = &'a str>) -> Vec<Coordinates> {
        const LINE: f64 = 19.0;
        let mut keys = Vec::new();
        let mut x = WIDTH;
        for label in labels.into_iter().map(shorten) {
            let width = 26.0 + text_width(&label);
            if x + width > WIDTH {
                x = 6.0;
                self.bottom += LINE;
            }
            let y = self.bottom - LINE / 2.0;
            keys.push((x + 10.0, y));
            self.text(&label, (x + 25.0, y), HPos::Left, INK);
            x += width + 12.0;
        }
        self.bottom += 8.0;
        keys
    }

    pub fn svg(self) -> Result<String> {
        let height = self.bottom.ceil();
        let size = (units(WIDTH) as u32, units(height) as u32);
        let mut svg = String::new();
        {
            let area = SVGBackend::with_string(&mut svg, size).into_drawing_area();
            area.fill(&WHITE)?;
            for shape in self.shapes {
                match shape {
                    Shape::Line(points, colour, thickness) => {
                        area.draw(&PathElement::new(path(&points), colour.stroke_width(units(thickness) as u32)))
                    }
                    Shape::Dashes(points, colour) => {
                        let style = colour.stroke_width(units(1.75) as u32);
                        area.draw(&DashedPathElement::new(path(&points), units(6.0), units(4.0), style))
                    }
                    Shape::Dot(centre, colour, radius) => {
                        area.draw(&Circle::new(at(centre), units(radius), colour.filled()))
                    }
                    Shape::Box(from, to, colour) => area.draw(&Rectangle::new([at(from), at(to)], colour.filled())),
                    Shape::Area(points, colour) => area.draw(&Polygon::new(path(&points), colour.mix(0.18).filled())),
                    Shape::Text(text, point, anchor, colour) => area.draw_text(&text, &font(anchor, colour), at(point)),
                    Shape::Upright(text, point) => {
                        area.draw_text(&text, &font(HPos::Center, INK).transform(FontTransform::Rotate270), at(point))
                    }
                }?;
            }
            area.present()?;
        }
        let drawn = format!(r#"width="{}" height="{}""#, size.0, size.1);
        Ok(svg.replacen(&drawn, &format!(r#"width="{WIDTH}" height="{height}" stroke-linejoin="round""#), 1))
    }
}

fn units(pixels: f64) -> i32 {
    (pixels * UNITS_PER_PIXEL).round() as i32
}

fn at((x, y): Coordinates) -> (i32, i32) {
    (units(x), units(y))
}

fn path(points: &[Coordinates]) -> Vec<(i32, i32)> {
    points.iter().copied().map(at).collect()
}

fn font(anchor: HPos, colour: RGBColor) -> TextStyle<'static> {
    // plotters divides a font's size by 1.24 when it writes SVG.
    let size = FONT_SIZE * UNITS_PER_PIXEL * 1.24;
    (FONT, size).into_font().color(&colour).pos(Pos::new(anchor, VPos::Center))
}
