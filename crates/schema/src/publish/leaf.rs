//! What is published of one node, apart from its children.

use std::collections::HashSet;

use serde_json::Value;

use super::{Form, Limit, Literal, NumberForm, Published, PublishedRule, Size, StringForm, Text};
use crate::compile::{NUMBER_FORMATS, View};
use crate::field::Field;
use crate::json::{self, Types, float};
use crate::node::Count;

/// The longest default that a description repeats.
const SHOWN_DEFAULT: usize = 120;

/// Steps to read what may be published of a node. References can repeat one huge value at thousands of places.
pub(super) fn cost(view: View) -> usize {
    let read = ["const", "default", "description", "enum", "pattern", "title", "x-kubernetes-validations"];
    let values = |id: usize| read.iter().filter_map(move |keyword| view.origins[id].json.get(keyword));
    view.members.all().map(|id| 1 + values(id).map(json::size).sum::<usize>()).sum()
}

/// The form of a value that is neither an object nor a list.
pub(super) fn form(view: View, types: Types, crd: bool) -> Form {
    match types {
        Types::BOOLEAN => Form::Boolean,
        Types::INTEGER | Types::NUMBER => Form::Number(Box::new(number(view, types == Types::INTEGER, crd))),
        Types::STRING | Types::INT_OR_STRING => Form::String(Box::new(string(view, types != Types::STRING, crd))),
        _ => Form::Any,
    }
}

fn number(view: View, integer: bool, crd: bool) -> NumberForm {
    let keywords = || view.certain().filter_map(|node| node.number.as_deref());
    let limit = |upper: bool| {
        let bounds = keywords().flat_map(|keywords| &keywords.bounds).filter(|bound| bound.upper == upper);
        let sign = if upper { 1.0 } else { -1.0 };
        let tightest = bounds.min_by(|a, b| (sign * float(&a.limit)).total_cmp(&(sign * float(&b.limit))))?;
        Some(Limit { value: Literal::new(&tightest.limit.clone().into())?, exclusive: tightest.exclusive })
    };
    let written = view.keyword("format").filter(|_| crd);
    NumberForm {
        integer,
        format: NUMBER_FORMATS.into_iter().find(|format| written.is_some_and(|written| written == format)),
        minimum: limit(false),
        maximum: limit(true),
        // Clients divide floats, and would refuse 0.3 as a multiple of 0.1.
        multiple_of: keywords().find_map(|it| Literal::new(&it.multiple_of.as_ref()?.as_u64()?.into())),
    }
}

fn string(view: View, or_integer: bool, crd: bool) -> StringForm {
    let keywords = || view.certain().filter_map(|node| node.string.as_deref());
    StringForm {
        or_integer,
        // Helm means something else by several of the names.
        format: keywords()
            .find_map(|keywords| keywords.format)
            .filter(|_| crd && !or_integer)
            .map(|format| format.name),
        length: size(keywords().map(|keywords| keywords.length)),
        pattern: keywords().find_map(|keywords| Literal::new(&Value::from(&*keywords.pattern.as_ref()?.source))),
    }
}

/// The tightest of some bounds.
pub(super) fn size(counts: impl Iterator<Item = Count>) -> Size {
    let small = |count: Option<usize>| count.and_then(|count| u32::try_from(count).ok());
    counts.fold(Size::default(), |size, count| Size {
        min: size.min.max(small(count.min)),
        max: size.max.into_iter().chain(small(count.max)).min(),
    })
}

/// The description, and the default after it: `kubectl explain` has no other way to show one.
pub(super) fn description(view: View, default: Option<&Literal>) -> Option<Text> {
    let written = ["description", "title"].into_iter().find_map(|keyword| view.annotation(keyword)?.as_str());
    let default =
        default.map(Literal::as_json).filter(|json| json.len() <= SHOWN_DEFAULT && !matches!(*json, "{}" | "[]"));
    match (written, default) {
        (Some(text), Some(json)) => Some(Text::new(&format!("{text}\n\nDefault: {json}"))),
        (None, Some(json)) => Some(Text::new(&format!("Default: {json}"))),
        (text, None) => text.map(Text::new),
    }
}

/// The shortest `enum`, or the constants of an `anyOf` or `oneOf` that has nothing else.
pub(super) fn allowed(view: View, nullable: bool) -> Box<[Literal]> {
    let listed = view.certain().flat_map(|node| &node.enums).map(|allowed| allowed.iter().collect::<Vec<_>>());
    let choices = view.certain().flat_map(|node| &node.branches).flat_map(|it| [&it.any_of, &it.one_of]);
    let joined = choices.filter(|ids| !ids.is_empty()).filter_map(|ids| {
        let lists = ids.iter().map(|id| view.nodes[*id].enums.first()).collect::<Option<Vec<_>>>()?;
        Some(lists.into_iter().flatten().collect())
    });
    let Some(mut values) = listed.chain(joined).min_by_key(Vec::len) else { return Box::default() };
    // Where a CRD's `enum` lists no null, it refuses null even if the field is nullable.
    if nullable
        && !view.certain().any(|node| node.nullable && !node.enums.is_empty())
        && !values.contains(&&Value::Null)
    {
        values.push(&Value::Null);
    }
    let mut literals: Vec<_> = values.into_iter().map(Literal::new).collect::<Option<_>>().unwrap_or_default();
    let mut seen = HashSet::new();
    literals.retain(|literal| seen.insert(literal.as_json().to_owned()));
    literals.into()
}

pub(super) fn rules(field: &Field) -> Box<[PublishedRule]> {
    let text = |text: &str| Literal::new(&text.into());
    let rules = field.rules.iter().filter_map(|rule| {
        Some(PublishedRule {
            rule: text(&rule.source.rule)?,
            message: rule.source.message.as_deref().and_then(text),
            optional_old_self: rule.source.optional_old_self == Some(true),
        })
    });
    rules.collect()
}

/// The bytes of text and values in the node itself.
pub(super) fn bytes(node: &Published) -> usize {
    let pattern = if let Form::String(form) = &node.form { form.pattern.as_ref() } else { None };
    let rules = node.rules.iter().flat_map(|rule| rule.message.iter().chain([&rule.rule]));
    let literals = node.default.iter().chain(&node.allowed).chain(pattern).chain(rules);
    node.description.as_ref().map_or(0, Text::len) + literals.map(|literal| literal.as_json().len() + 1).sum::<usize>()
}
