//! The defaults of a chart together with its subcharts', as Helm merges them.

use serde_json::{Map, Value};

use super::tree::{Chart, Import};

pub const GLOBAL: &str = "global";

type Table = Map<String, Value>;

/// Adds to `values` what only `defaults` has, at any depth. A null in `values` stays, and so hides the default.
pub fn fill(values: &mut Table, defaults: &Table) {
    for (key, default) in defaults {
        match (values.get_mut(key), default) {
            (None, _) => drop(values.insert(key.clone(), default.clone())),
            (Some(Value::Object(inner)), Value::Object(default)) => fill(inner, default),
            _ => {}
        }
    }
}

/// Everything that the chart's templates see when no values are given, with every subchart enabled.
pub fn merged(chart: &Chart) -> Table {
    let mut values = with_imports(chart);
    pass_globals(chart, &mut values);
    values
}

fn with_imports(chart: &Chart) -> Table {
    let mut values = chart.values.clone();
    for subchart in &chart.subcharts {
        let own = values.entry(&subchart.key).or_insert(Value::Null);
        if own.is_null() {
            *own = Table::new().into();
        }
        if let Value::Object(own) = own {
            fill(own, &with_imports(&subchart.chart));
        }
    }
    let mut imported = Table::new();
    for subchart in &chart.subcharts {
        for import in subchart.dependency.import_values.iter().flatten() {
            let (child, parent) = match import {
                Import::Export(name) => (format!("exports.{name}"), "."),
                Import::Table { child, parent } => (child.clone(), parent.as_str()),
            };
            let table = child.split('.').try_fold(&values[&subchart.key], |table, key| table.get(key));
            if let Some(Value::Object(table)) = table {
                let keys = parent.rsplit('.').filter(|key| !key.is_empty());
                fill(
                    &mut imported,
                    &keys.fold(table.clone(), |inner, key| Table::from_iter([(key.into(), inner.into())])),
                );
            }
        }
    }
    fill(&mut values, &imported);
    values
}

fn pass_globals(chart: &Chart, values: &mut Table) {
    let table = |values: &Table| values.get(GLOBAL).and_then(Value::as_object).cloned().unwrap_or_default();
    let inherited = table(values);
    for subchart in &chart.subcharts {
        if let Some(Value::Object(inner)) = values.get_mut(&subchart.key) {
            let mut globals = inherited.clone();
            fill(&mut globals, &table(inner));
            inner.insert(GLOBAL.into(), globals.into());
            pass_globals(&subchart.chart, inner);
        }
    }
}
