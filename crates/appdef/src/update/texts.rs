//! A definition's `valuesSchema` and `chartValues`, and the shape in which they were imported.

use anyhow::Result;
use apps_machinery::decode;
use serde_json::{Value, json};

use crate::import::{Content, Shape};
use crate::input::Manifest;
use crate::output::Format;

/// Each is absent where the definition has none, or nothing is known.
#[derive(Clone, Default)]
pub struct Texts {
    pub schema: Option<String>,
    pub values: Option<String>,
}

impl Texts {
    pub const FIELDS: [&str; 2] = ["spec.application.valuesSchema", "spec.application.chartValues"];

    /// As for the server, blank text counts as absent.
    pub fn in_definition(manifest: &Manifest) -> Self {
        let [schema, values] = Self::FIELDS.map(|field| {
            let text = manifest.text_at(&format!("/{}", field.replace('.', "/")));
            (!text.trim().is_empty()).then(|| text.to_owned())
        });
        Self { schema, values }
    }

    pub fn of_chart(content: &Content, shape: &Shape) -> Result<Self> {
        let values = content.values_text(shape)?.unwrap_or_else(|| "{}\n".into());
        Ok(Self { schema: Some(content.schema_text(shape)), values: Some(values) })
    }

    pub fn each(&self) -> [Option<&str>; 2] {
        [self.schema.as_deref(), self.values.as_deref()]
    }

    /// Without those that `other` lacks.
    pub fn limited_to(&self, other: &Self) -> Self {
        Self {
            schema: other.schema.as_ref().and(self.schema.clone()),
            values: other.values.as_ref().and(self.values.clone()),
        }
    }

    /// With `other`'s in place of those that are absent.
    pub fn or(self, other: Self) -> Self {
        Self { schema: self.schema.or(other.schema), values: self.values.or(other.values) }
    }

    /// Null for what is absent or malformed.
    pub fn parsed(&self) -> [Value; 2] {
        let schema = self.schema.as_ref().and_then(|text| decode::json(text.as_bytes()).ok());
        let values = self.values.as_ref().and_then(|text| decode::yaml(text.as_bytes()).ok());
        [schema, values].map(|decoded| decoded.map(|it| it.value).unwrap_or_default())
    }

    /// The shape that gives these texts from the chart. If none does, or the chart is gone, the one that they look like.
    pub fn shape(&self, chart: Option<&Content>) -> Result<Shape> {
        for shape in Shape::ALL {
            let Some(chart) = chart else { break };
            let theirs = Self::of_chart(chart, &shape)?.limited_to(self);
            if theirs.each().map(|it| it.map(str::trim_end)) == self.each().map(|it| it.map(str::trim_end)) {
                return Ok(shape);
            }
        }
        let [full, compact, bare] = Shape::ALL;
        let [schema, values] = self.parsed();
        let is_one_line = self.schema.as_ref().map(|text| !text.trim().contains('\n'));
        let is_as_printed = match &self.values {
            Some(text) if values != json!({}) => Some(Format::Yaml.text(&values)?.trim_end() == text.trim_end()),
            _ => None,
        };
        // Values without comments say little by themselves: a chart with subcharts always gives those.
        if is_one_line != Some(true) || is_as_printed == Some(false) {
            return Ok(full);
        }
        Ok(if bare.schema_text(schema.clone()) == compact.schema_text(schema) { bare } else { compact })
    }
}
