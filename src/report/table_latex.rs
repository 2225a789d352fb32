//! A table as LaTeX. One that is too wide for a page is cut into parts, so that its type stays readable.

use std::ops::Range;

use itertools::Itertools;

use super::table::{ReportTable, TableCell};
use super::text;

/// Beyond this many rows a table does not fit a page, so it breaks over several.
const ROWS_PER_PAGE: usize = 45;

/// Beyond this many characters a cell wraps.
const LONGEST_LINE: usize = 50;

/// About this many digits fit a line of A4 in `\footnotesize`.
const LINE: usize = 108;

/// A table of up to this many digits is scaled to fit the line, which leaves its type at about 7 pt.
const SCALED_LINE: usize = 128;

/// The space between two columns, in digits.
const GAP: usize = 3;

/// The room for a percentage in brackets, in digits.
const PERCENT_WIDTH: usize = 9;

/// The share of the line, in percent, that the columns which wrap have together.
const WRAPPED_PERCENT: usize = 50;

fn is_plain_percent(aside: &str) -> bool {
    aside.ends_with('%') && !aside.contains('–')
}

fn cell(cell: &TableCell) -> String {
    match cell {
        TableCell::Pair(number, aside) if is_plain_percent(aside) => {
            format!(r"{} \makebox[4.2em][r]{{({})}}", text::latex(number), text::latex(aside))
        }
        TableCell::Unknown => r"\emph{unknown}".into(),
        _ => text::latex(&cell.plain()),
    }
}

impl ReportTable {
    pub(super) fn latex(&self, simulated: bool) -> String {
        let caption = format!("{}. {}", self.caption(simulated), self.note);
        let caption = format!("\\caption{{{}}}\\label{{tab:{}}}", text::latex(caption.trim_end()), self.name);
        let columns = (0..self.headings.len()).collect_vec();
        let fits_page = self.rows.len() <= ROWS_PER_PAGE;
        if fits_page && self.parts(SCALED_LINE).len() == 1 {
            let [kinds, head, body] = self.latex_part(&columns, "");
            return format!(
                "% Needs booktabs, and graphicx where the table is wider than the text.\n\
                 \\begin{{table}}[htbp]\n\\centering\n{caption}\n\\smallskip\n\
                 \\sbox0{{\\small\\begin{{tabular}}{{{kinds}}}\n{head}{body}\\bottomrule\n\\end{{tabular}}}}%\n\
                 \\ifdim\\wd0>\\linewidth\\resizebox{{\\linewidth}}{{!}}{{\\usebox0}}\\else\\usebox0\\fi\n\\end{{table}}\n"
            );
        }
        let continued = format!("\\caption[]{{{}, continued.}}", text::latex(&self.caption(simulated)));
        let part = |(index, columns): (usize, &Vec<usize>)| {
            let [kinds, head, body] = self.latex_part(columns, if fits_page { "*" } else { "" });
            let (number, caption) = if index == 0 { ("", &caption) } else { ("\\addtocounter{table}{-1}", &continued) };
            format!(
                "{number}{{\\footnotesize\\setlength{{\\LTcapwidth}}{{\\linewidth}}\\begin{{longtable}}{{{kinds}}}\n\
                 {caption}\\\\\n{head}\\endfirsthead\n{head}\\endhead\n{body}\\bottomrule\n\\end{{longtable}}}}\n"
            )
        };
        format!("% Needs booktabs and longtable.\n{}", self.parts(LINE).iter().enumerate().map(part).join(""))
    }

    fn wraps(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(&row[column], TableCell::Text(text) if text.len() > LONGEST_LINE))
    }

    /// The share of the line, in percent, that a column has if it wraps.
    fn wrapped_percent(&self) -> usize {
        (WRAPPED_PERCENT / (0..self.headings.len()).filter(|&column| self.wraps(column)).count().max(1)).max(20)
    }

    /// About how many digits wide a column is.
    fn width(&self, column: usize) -> usize {
        let width = |row: &Vec<TableCell>| match &row[column] {
            TableCell::Pair(number, aside) if is_plain_percent(aside) => number.len() + PERCENT_WIDTH,
            other => other.plain().chars().count(),
        };
        let widest = match self.wraps(column) {
            true => LINE * self.wrapped_percent() / 100,
            false => self.rows.iter().chain(&self.footer).map(width).max().unwrap_or(0),
        };
        GAP + widest.max(self.headings[column].label.chars().count())
    }

    /// The columns of each part. Every part repeats the leading columns of words, and a group stays whole if it fits.
    fn parts(&self, line: usize) -> Vec<Vec<usize>> {
        let all = self.headings.len();
        let keys = self.flush_left().into_iter().take_while(|&left| left).count().clamp(1, 2).min(all);
        let room = line.saturating_sub((0..keys).map(|column| self.width(column)).sum());
        let width = |columns: &Range<usize>| {
            let heading = GAP + self.headings[columns.start].group.chars().count();
            columns.clone().map(|column| self.width(column)).sum::<usize>().max(heading)
        };
        let mut runs = Vec::new();
        let mut start = keys;
        for group in self.headings[keys..].chunk_by(|a, b| a.group == b.group && !a.group.is_empty()) {
            let columns = start..start + group.len();
            start = columns.end;
            if width(&columns) <= room { runs.push(columns) } else { runs.extend(columns.map(|at| at..at + 1)) }
        }
        let mut parts = Vec::new();
        let mut part = Vec::from_iter(0..keys);
        let mut used = 0;
        for run in runs {
            if used > 0 && used + width(&run) > room {
                parts.push(std::mem::replace(&mut part, Vec::from_iter(0..keys)));
                used = 0;
            }
            used += width(&run);
            part.extend(run);
        }
        parts.push(part);
        parts
    }

    /// The column specification, the head and the body of a table with these columns.
    /// `row_end` is `*` to keep the rows on one page.
    fn latex_part(&self, columns: &[usize], row_end: &str) -> [String; 3] {
        let flush_left = self.flush_left();
        let kind = |&column: &usize| match flush_left[column] {
            true if self.wraps(column) => format!("p{{0.{:02}\\linewidth}}", self.wrapped_percent()),
            true => "l".into(),
            false => "r".into(),
        };
        let line = |row: &Vec<TableCell>| {
            columns.iter().map(|&column| cell(&row[column])).join(" & ") + " \\\\" + row_end + "\n"
        };
        let rule = if self.rows.is_empty() || self.footer.is_empty() { "" } else { "\\midrule\n" };
        let body = format!("{}{rule}{}", self.rows.iter().map(line).join(""), self.footer.iter().map(line).join(""));
        [columns.iter().map(kind).collect(), self.latex_head(columns), body]
    }

    fn latex_head(&self, columns: &[usize]) -> String {
        let headings = || columns.iter().map(|&column| &self.headings[column]);
        let mut spans = Vec::new();
        let mut rules = String::new();
        let mut first = 1;
        for (width, group) in headings().map(|heading| &heading.group).dedup_with_count() {
            spans.push(format!("\\multicolumn{{{width}}}{{c}}{{{}}}", text::latex(group)));
            if !group.is_empty() {
                rules += &format!("\\cmidrule(lr){{{first}-{}}}", first + width - 1);
            }
            first += width;
        }
        let groups = if rules.is_empty() { String::new() } else { format!("{} \\\\\n{rules}\n", spans.join(" & ")) };
        let labels = headings().map(|heading| text::latex(&heading.label)).join(" & ");
        format!("\\toprule\n{groups}{labels} \\\\\n\\midrule\n")
    }
}
