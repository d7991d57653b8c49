//! Compiling: parse, resolve references, lay hints over, find the fields, and simplify for publication.

mod cel_types;
mod expansion;
mod fields;
mod graph;
mod keywords;
mod operands;
mod overlay;
mod places;
mod rules;
mod text;

use apps_cel::Type;
use serde_json::Value;

use self::cel_types::CelTypes;
pub(crate) use self::fields::View;
use self::graph::Graph;
pub(crate) use self::keywords::NUMBER_FORMATS;
use self::places::{Place, Places};
use self::text::Reporter;
use crate::chart::{self, Object};
use crate::diagnostic::{Part, SchemaError};
use crate::field::{DefaultValue, SPEC};
use crate::json::Types;
use crate::keywords::{Checker, Scope};
use crate::limits::{self, Steps};
use crate::reference::{Draft, Resolver};
use crate::source::{Dialect, Source};
use crate::{Schema, defaults, prune, publish};

/// With `typed`, also gives the type of `spec` for expressions that compute values.
pub(crate) fn compile(source: &Source, typed: bool) -> Result<(Schema, Option<Type>), SchemaError> {
    let (dialect, part, text) = choose(source)?;
    let chart = present(source.chart_values).map(chart::parse).transpose()?.unwrap_or_default();
    let document = text::parse(text, part)?;
    let draft = if dialect == Dialect::Helm { Draft::HELM_DEFAULT } else { Draft::Kubernetes };
    let (resolver, outside) = Resolver::single(&document, draft);
    let mut graph = Graph::new(Reporter::new(part, text, &document, source.hints), resolver);
    if let Some(url) = document.get("$schema").filter(|_| dialect == Dialect::Helm)
        && url.as_str().and_then(Draft::named).is_none()
    {
        graph.reporter.warn(url, "is not one of drafts 4 to 2020-12, so the schema is read as 2020-12");
    }

    let top = graph.enter(&document, &outside)?;
    let written = graph.read(&document, &top)?;
    graph.measure()?;
    if !graph.nodes[written].admits.contains(Types::OBJECT) {
        return Err(graph.reporter.error(&document, "must describe an object, since spec is one"));
    }
    let (root, mut tops) = graph.overlay(written, top, source, &chart)?;
    // Only now, since a null is how a chart shows a value that may be set.
    let chart = chart::without_nulls(chart);
    tops.insert(0, root);
    let Places(mut places) = Places::find(&graph, &tops)?;
    let mut fields = graph.fields(&mut places, dialect)?;
    let rules = graph.rules(&places, &mut fields, source.validations, (dialect, &chart))?;
    fields::spread_work(&mut fields);

    let views: Vec<_> = places.iter().map(|place| graph.view(&place.members)).collect();
    // Without formats: a date or a duration is to reach the chart as the tenant wrote it.
    let spec_type = typed.then(|| CelTypes::new(&views, &fields, false, &chart).of(SPEC));
    let (published, simplifications) = publish::simplify(&views, &fields, dialect, &chart);
    for (at, message) in simplifications {
        graph.reporter.warn(at, message);
    }

    let mut schema = Schema {
        dialect,
        nodes: std::mem::take(&mut graph.nodes).into(),
        root,
        fields: fields.into(),
        rules,
        chart,
        chart_is_valid: false,
        published,
        warnings: Vec::new(),
    };
    for id in 0..schema.fields.len() {
        schema.fields[id].default = prune::default(&schema, &schema.fields[id]).map(DefaultValue::new);
    }
    check_defaults(&schema, &places, &mut graph)?;
    let empty = Value::Object(Object::new());
    schema.chart_is_valid =
        dialect == Dialect::Helm && crate::keywords::check(&schema, Scope::All, schema.merged(&empty), None).is_empty();
    schema.warnings = graph.reporter.into_warnings();
    Ok((schema, spec_type))
}

fn present(text: Option<&str>) -> Option<&str> {
    text.map(|text| text.strip_prefix('\u{feff}').unwrap_or(text)).filter(|text| !text.trim().is_empty())
}

fn choose<'a>(source: &Source<'a>) -> Result<(Dialect, Part, &'a str), SchemaError> {
    match (present(source.open_api_schema), present(source.values_schema), present(source.chart_values)) {
        (crd, None, None) => Ok((Dialect::Kubernetes, Part::OpenApiSchema, crd.unwrap_or("{}"))),
        (None, helm, _) => Ok((Dialect::Helm, Part::ValuesSchema, helm.unwrap_or("{}"))),
        _ => Err(SchemaError::new(Part::OpenApiSchema, "cannot be combined with valuesSchema or chartValues")),
    }
}

/// Refuses defaults that never end, and warns of those that the schema itself would refuse.
fn check_defaults(schema: &Schema, places: &[Place], graph: &mut Graph) -> Result<(), SchemaError> {
    let mut checker = Checker::new(schema, limits::VALIDATION_STEPS);
    let mut bytes = Steps::new(limits::DEFAULT_BYTES);
    for (id, field) in schema.fields.iter().enumerate().filter(|(id, field)| *id != SPEC && field.default.is_some()) {
        let members = &places[id].members;
        let written =
            View { nodes: &schema.nodes, origins: &graph.origins, members }.keyword("default").unwrap_or(&Value::Null);
        let Some(value) = defaults::expand(&schema.fields, id, &mut bytes) else {
            return Err(graph.reporter.error(written, "defaults lead to further defaults without end, or to too many"));
        };
        if let Some(fault) =
            members.certain[..members.entered].iter().find_map(|node| checker.first_fault(*node, field, &value))
        {
            let place =
                fault.field.strip_prefix("spec").filter(|rest| !rest.is_empty()).map(|rest| format!(" at {rest}"));
            let message = format!(
                "the default is refused by its own schema{}: {}",
                place.unwrap_or_default(),
                fault.kind.reason()
            );
            graph.reporter.warn(written, message);
        }
    }
    Ok(())
}
