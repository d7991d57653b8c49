//! Columns, as kubectl lays them out. Every cell is made inert here, whoever wrote its text.

use std::fmt::Write;

use anstyle::Style;
use apps_plugin::terminal::inert;

const GAP: usize = 3;

#[derive(Clone, PartialEq)]
pub struct Cell(String, Style);

impl Cell {
    pub fn styled(text: impl std::fmt::Display, style: Style) -> Self {
        Self(inert(text), style)
    }

    pub fn plain(text: impl std::fmt::Display) -> Self {
        Self::styled(text, Style::new())
    }
}

/// Its columns only ever widen, so that the rows of a watch line up with those before.
#[derive(Default)]
pub struct Table {
    widths: Vec<usize>,
}

impl Table {
    pub fn lines(&mut self, rows: &[Vec<Cell>]) -> String {
        for row in rows {
            self.widths.resize(self.widths.len().max(row.len()), 0);
            self.widths.iter_mut().zip(row).for_each(|(width, cell)| *width = cell.0.chars().count().max(*width));
        }
        let mut lines = String::new();
        for row in rows {
            let mut owed = 0;
            for (Cell(text, style), width) in row.iter().zip(&self.widths) {
                if !text.is_empty() {
                    let _ = write!(lines, "{:owed$}{style}{text}{style:#}", "");
                    owed = 0;
                }
                owed += width + GAP - text.chars().count();
            }
            lines.push('\n');
        }
        lines
    }
}
