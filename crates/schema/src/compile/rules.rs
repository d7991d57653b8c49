//! Compiling CEL rules. One that could never run is an error, as one that does not compile is.

use std::collections::HashSet;

use apps_cel::{Declarations, Program, Type};
use apps_machinery::field::FieldErrorKind;
use apps_machinery::managed::ListType;
use serde::Deserialize;
use serde_json::Value;

use super::cel_types::CelTypes;
use super::graph::Graph;
use super::places::Place;
use crate::ValidationRule;
use crate::chart::Object;
use crate::diagnostic::{Part, SchemaError};
use crate::field::{Field, FieldId, SPEC};
use crate::json::Types;
use crate::limits::{self, Steps};
use crate::path::{self, Segment, printable};
use crate::rules::Rule;
use crate::source::Dialect;

const KEYWORD: &str = "x-kubernetes-validations";

impl Graph<'_> {
    /// Gives each field its rules, and returns those on the whole object.
    pub(super) fn rules(
        &mut self,
        places: &[Place],
        fields: &mut [Field],
        validations: &[ValidationRule],
        (dialect, chart): (Dialect, &Object),
    ) -> Result<Box<[Rule]>, SchemaError> {
        let mut written = self.origins.iter().filter(|origin| origin.json.get(KEYWORD).is_some());
        if validations.is_empty() && written.next().is_none() {
            return Ok(Box::default());
        }
        self.check_placement(places)?;
        let views: Vec<_> = places.iter().map(|place| self.view(&place.members)).collect();
        let mut types = CelTypes::new(&views, fields, dialect == Dialect::Kubernetes, chart);
        let mut compiler = Compiler {
            fields,
            rules: Steps::new(limits::RULES),
            bytes: Steps::new(limits::RULE_BYTES),
            patterns: Steps::new(limits::PATTERN_WEIGHT),
        };
        let uncorrelated = uncorrelated(fields);

        let mut compiled = Vec::new();
        for (id, place) in places.iter().enumerate() {
            let mut rules = Vec::new();
            for list in place.members.certain.iter().filter_map(|node| self.origins[*node].json.get(KEYWORD)) {
                for json in list.as_array().ok_or_else(|| self.reporter.error(list, "must be a list of rules"))? {
                    let error = |message: String| self.reporter.error(json, message);
                    let source =
                        ValidationRule::deserialize(json).map_err(|cause| error(printable(&cause.to_string())))?;
                    let rule = compiler.compile(source, Some(id), types.of(id)).map_err(error)?;
                    if rule.is_transition() && uncorrelated.contains(&id) {
                        return Err(error("oldSelf cannot be used inside a list that is not a map list".into()));
                    }
                    rules.push(rule);
                }
            }
            compiled.push(rules);
        }
        let whole = validations.iter().enumerate().map(|(index, source)| {
            let rule = compiler.compile(source.clone(), None, types.whole_object());
            rule.map_err(|message| SchemaError::new(Part::Validation(index), message))
        });
        let whole = whole.collect::<Result<_, _>>()?;
        fields.iter_mut().zip(compiled).for_each(|(field, rules)| field.rules = rules.into());
        Ok(whole)
    }

    /// Rules run at places, so one in a subschema that only sometimes applies would never run.
    fn check_placement(&mut self, places: &[Place]) -> Result<(), SchemaError> {
        let certain: HashSet<_> = places.iter().flat_map(|place| &place.members.certain).collect();
        let possible: HashSet<_> = places.iter().flat_map(|place| &place.members.possible).collect();
        for (id, origin) in self.origins.iter().enumerate() {
            let rules = origin.json.get(KEYWORD).filter(|rules| **rules != Value::Array(Vec::new()));
            let Some(rules) = rules.filter(|_| !certain.contains(&id) || possible.contains(&id)) else { continue };
            let why = "rules run only under properties, items, additionalProperties, allOf and $ref";
            if origin.kubernetes {
                return Err(self.reporter.error(rules, why));
            }
            // Helm ignores them everywhere, and the chart's author wrote for Helm.
            self.reporter.warn(rules, format!("is ignored: {why}"));
        }
        Ok(())
    }
}

/// The fields below a list whose items cannot be matched with the old ones.
fn uncorrelated(fields: &[Field]) -> HashSet<FieldId> {
    let lists = fields.iter().filter(|field| !matches!(field.list_type, ListType::Map(_)));
    let lists = lists.filter(|field| field.types.contains(Types::ARRAY));
    let (mut pending, mut found): (Vec<_>, _) = (lists.filter_map(|field| field.items).collect(), HashSet::new());
    while let Some(id) = pending.pop() {
        if found.insert(id) {
            pending.extend(fields[id].children());
        }
    }
    found
}

struct Compiler<'a> {
    fields: &'a [Field],
    rules: Steps,
    bytes: Steps,
    patterns: Steps,
}

impl Compiler<'_> {
    /// `field` is `None` for a rule on the whole object.
    fn compile(&mut self, source: ValidationRule, field: Option<FieldId>, of: Type) -> Result<Rule, String> {
        let texts = [Some(&source.rule), source.message.as_ref(), source.message_expression.as_ref()];
        if !self.rules.spend(1) || !self.bytes.spend(texts.into_iter().flatten().map(String::len).sum()) {
            return Err(format!(
                "there are more than {} rules, or {} bytes of them",
                limits::RULES,
                limits::RULE_BYTES
            ));
        }
        let optional = source.optional_old_self == Some(true);
        let old = if optional { Type::optional(of.clone()) } else { of.clone() };
        let declarations = Declarations::new().variable("self", of.clone()).variable("oldSelf", old);
        let compile = |name: &str, expression: &str, result: Type| {
            let program = Program::compile(expression, &declarations).map_err(|cause| {
                format!("{name} does not compile: {}", printable(cause.to_string().lines().next().unwrap_or_default()))
            })?;
            let fits = *program.result_type() == result || *program.result_type() == Type::Dyn;
            if fits { Ok(program) } else { Err(format!("{name} must evaluate to a {result}")) }
        };
        let program = compile("rule", &source.rule, Type::Bool)?;
        let message = source.message_expression.as_deref().filter(|expression| !expression.is_empty());
        let message = message.map(|expression| compile("messageExpression", expression, Type::String)).transpose()?;
        if !self.patterns.spend(message.iter().chain([&program]).map(Program::patterns_size).sum()) {
            return Err("the patterns in the rules are too large, or too many, to be compiled".into());
        }
        if optional && !program.uses("oldSelf") {
            return Err("optionalOldSelf may not be set if oldSelf is not used in the rule".into());
        }
        let kinds =
            [FieldErrorKind::Invalid, FieldErrorKind::Forbidden, FieldErrorKind::Required, FieldErrorKind::Duplicate];
        let reason = source.reason.as_deref().unwrap_or(kinds[0].reason());
        let kind = kinds.into_iter().find(|kind| kind.reason() == reason);
        let kind =
            kind.ok_or_else(|| format!("reason must be one of {}", kinds.map(FieldErrorKind::reason).join(", ")))?;
        let suffix = self.suffix(source.field_path.as_deref().unwrap_or_default(), field)?;
        let type_name = match field.map_or(Types::OBJECT, |id| self.fields[id].types - Types::NULL).names()[..] {
            [name] => name,
            _ => "",
        };
        Ok(Rule { source, program, message, of, kind, suffix, type_name })
    }

    /// What `fieldPath` adds to the path of an error.
    fn suffix(&self, field_path: &str, start: Option<FieldId>) -> Result<String, String> {
        let unknown = || format!("fieldPath {} does not refer to a valid field", printable(field_path));
        let segments = if field_path.is_empty() { Vec::new() } else { path::parse(field_path)? };
        let (mut suffix, mut at) = (String::new(), start);
        for (index, segment) in segments.iter().enumerate() {
            let Segment::Key(key) = segment else { return Err(unknown()) };
            let field = at.map(|id| &self.fields[id]);
            let entry = field.is_some_and(|field| field.property(key).is_none() && field.rest.is_some());
            at = match (field, key.as_str()) {
                (Some(field), _) if field.properties.is_empty() && field.types.contains(Types::OBJECT) => field.rest,
                (Some(field), _) => Some(field.child(key).ok_or_else(unknown)?),
                (None, "spec") if index == 0 => Some(SPEC),
                (None, "metadata" | "status" | "kind" | "apiVersion") => None,
                (None, _) if index == 0 => return Err(unknown()),
                (None, _) => None,
            };
            // Kubernetes puts a dot before a leading bracket too.
            let dot = if entry && index > 0 { "" } else { "." };
            suffix += &if entry { format!("{dot}[{}]", printable(key)) } else { format!("{dot}{}", printable(key)) };
        }
        Ok(suffix)
    }
}
