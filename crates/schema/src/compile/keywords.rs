//! Which keywords each draft has, and what they become in a node.

use serde_json::Value;

use super::graph::Graph;
use super::operands::Operands;
use crate::diagnostic::SchemaError;
use crate::format::Format;
use crate::json::{Types, float};
use crate::node::{
    ArrayKeywords, Bound, Branches, Contains, Count, Node, NumberKeywords, ObjectKeywords, StringKeywords,
};
use crate::path::printable;
use crate::reference::{Draft, Scope, Target};

/// Formats that only say how wide a number is, and that a CRD does not enforce either.
pub(crate) const NUMBER_FORMATS: [&str; 4] = ["int32", "int64", "float", "double"];

type Read<T> = Result<Option<Box<T>>, SchemaError>;

impl<'a> Graph<'a> {
    pub(super) fn keywords(&mut self, schema: &'a Value, scope: &Scope<'a>) -> Result<Node, SchemaError> {
        let mut read = Operands { graph: self, schema, scope };
        let mut node = Node::default();
        read.references(&mut node)?;
        if let Some(constant) = read.since(Draft::V6, "const") {
            node.enums.push([read.literal(constant)?].into());
        }
        if scope.draft < Draft::V2019 && schema.get("$ref").is_some() {
            return Ok(node);
        }
        // An empty `enum` is none to Kubernetes.
        if let Some(choices) = read.list("enum")?.filter(|choices| !(choices.is_empty() && read.kubernetes())) {
            node.enums.push(choices.iter().map(|choice| read.literal(choice)).collect::<Result<_, _>>()?);
        }
        node.nullable = read.kubernetes() && read.flag("nullable")?;
        node.types = read.types()?;
        node.number = read.numbers()?;
        node.string = read.strings()?;
        node.array = read.arrays()?;
        node.object = read.objects()?;
        node.branches = read.branches()?;
        Ok(node)
    }
}

impl Operands<'_, '_> {
    fn references(&mut self, node: &mut Node) -> Result<(), SchemaError> {
        for keyword in self.scope.draft.references() {
            let Some(reference) = self.text(keyword.name())? else { continue };
            let value = &self.schema[keyword.name()];
            match self.graph.resolver.resolve(keyword, reference, self.scope) {
                Target::Local(schema, scope) => node.also.push(self.graph.subschema(schema, &scope)?),
                Target::Missing => {
                    return Err(self.error(value, &format!("\"{}\" points at nothing", printable(reference))));
                }
                Target::Remote => {
                    node.remote = true;
                    let message =
                        format!("\"{}\" is remote and is not fetched: any value is accepted", printable(reference));
                    self.graph.reporter.warn(value, message);
                }
            }
        }
        Ok(())
    }

    fn types(&self) -> Result<Option<Types>, SchemaError> {
        if self.kubernetes() && self.flag("x-kubernetes-int-or-string")? {
            return Ok(Some(Types::INT_OR_STRING));
        }
        let Some(value) = self.schema.get("type").filter(|value| !(self.kubernetes() && *value == "")) else {
            return Ok(None);
        };
        let names = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let types = names.iter().try_fold(Types::NONE, |all, name| Some(all | Types::named(name.as_str()?)?));
        let expected = "must be array, boolean, integer, null, number, object or string, or a list of those";
        types.filter(|types| *types != Types::NONE).map(Some).ok_or_else(|| self.error(value, expected))
    }

    fn numbers(&self) -> Read<NumberKeywords> {
        let mut bounds = Vec::new();
        for (inclusive, exclusive, upper) in
            [("minimum", "exclusiveMinimum", false), ("maximum", "exclusiveMaximum", true)]
        {
            let flag = self.schema.get(exclusive).and_then(Value::as_bool);
            bounds.extend(self.number(inclusive)?.map(|limit| Bound { limit, upper, exclusive: flag == Some(true) }));
            if flag.is_none() {
                bounds.extend(self.number(exclusive)?.map(|limit| Bound { limit, upper, exclusive: true }));
            }
        }
        let multiple_of = self.number("multipleOf")?;
        if multiple_of.as_ref().is_some_and(|factor| float(factor) <= 0.0) {
            return Err(self.error(&self.schema["multipleOf"], "must be greater than 0"));
        }
        Ok((!bounds.is_empty() || multiple_of.is_some()).then(|| Box::new(NumberKeywords { bounds, multiple_of })))
    }

    fn strings(&mut self) -> Read<StringKeywords> {
        let length = self.count("minLength", "maxLength")?;
        let pattern =
            self.text("pattern")?.map(|source| self.graph.pattern(source, &self.schema["pattern"])).transpose()?;
        let format = match (self.text("format")?, self.scope.draft) {
            (Some(name), Draft::Kubernetes) => {
                let format = Format::of_kubernetes(name);
                if format.is_none() && !NUMBER_FORMATS.contains(&name) {
                    let message = format!("Kubernetes has no format \"{}\", so it is not checked", printable(name));
                    self.graph.reporter.warn(&self.schema["format"], message);
                }
                format
            }
            (Some(name), draft) if draft < Draft::V2019 => Format::of_helm(name),
            _ => None,
        };
        let any = length != Count::default() || pattern.is_some() || format.is_some();
        Ok(any.then(|| Box::new(StringKeywords { length, pattern, format })))
    }

    fn arrays(&mut self) -> Read<ArrayKeywords> {
        let (count, unique) = (self.count("minItems", "maxItems")?, self.flag("uniqueItems")?);
        let (prefix, items) = if self.schema["items"].is_array() && self.scope.draft != Draft::V2020 {
            (self.schemas(Draft::V4, "items")?, self.one(Draft::V4, "additionalItems")?)
        } else {
            (self.schemas(Draft::V2020, "prefixItems")?, self.one(Draft::V4, "items")?)
        };
        let contains = match self.one(Draft::V6, "contains")? {
            Some(node) if self.scope.draft < Draft::V2019 => {
                Some(Contains { node, count: Count::default(), evaluates: false })
            }
            Some(node) => {
                let count = self.count("minContains", "maxContains")?;
                Some(Contains { node, count, evaluates: self.scope.draft >= Draft::V2020 })
            }
            None => None,
        };
        let unevaluated = self.one(Draft::V2019, "unevaluatedItems")?;
        let applies = items.is_some() || !prefix.is_empty() || contains.is_some() || unevaluated.is_some();
        let any = applies || unique || count != Count::default();
        Ok(any.then(|| Box::new(ArrayKeywords { count, unique, prefix, items, contains, unevaluated })))
    }

    fn objects(&mut self) -> Read<ObjectKeywords> {
        let mut object = ObjectKeywords {
            count: self.count("minProperties", "maxProperties")?,
            required: self.schema.get("required").map(|names| self.names(names)).transpose()?.unwrap_or_default(),
            additional: self.one(Draft::V4, "additionalProperties")?,
            names: self.one(Draft::V6, "propertyNames")?,
            unevaluated: self.one(Draft::V2019, "unevaluatedProperties")?,
            ..ObjectKeywords::default()
        };
        for (name, schema) in self.entries(Draft::V4, "properties")? {
            object.properties.push((name.into(), self.graph.subschema(schema, self.scope)?));
        }
        for (source, schema) in self.entries(Draft::V4, "patternProperties")? {
            object.patterns.push((self.graph.pattern(source, schema)?, self.graph.subschema(schema, self.scope)?));
        }
        let lists = self.entries(Draft::V4, "dependencies")?.into_iter().filter(|(_, value)| value.is_array());
        for (key, names) in lists.chain(self.entries(Draft::V2019, "dependentRequired")?) {
            object.dependent_required.push((key.into(), self.names(names)?));
        }
        let applies = object.additional.or(object.names).or(object.unevaluated).is_some()
            || !(object.properties.is_empty() && object.patterns.is_empty());
        let demands = !(object.required.is_empty() && object.dependent_required.is_empty());
        Ok((applies || demands || object.count != Count::default()).then(|| Box::new(object)))
    }

    fn branches(&mut self) -> Read<Branches> {
        let mut branches = Branches {
            all_of: self.schemas(Draft::V4, "allOf")?,
            any_of: self.schemas(Draft::V4, "anyOf")?,
            one_of: self.schemas(Draft::V4, "oneOf")?,
            not: self.one(Draft::V4, "not")?,
            condition: self.one(Draft::V7, "if")?,
            ..Branches::default()
        };
        if branches.condition.is_some() {
            (branches.then, branches.otherwise) = (self.one(Draft::V7, "then")?, self.one(Draft::V7, "else")?);
        }
        let schemas = self.entries(Draft::V4, "dependencies")?.into_iter().filter(|(_, value)| !value.is_array());
        for (key, schema) in schemas.chain(self.entries(Draft::V2019, "dependentSchemas")?) {
            branches.dependent.push((key.into(), self.graph.subschema(schema, self.scope)?));
        }
        Ok((branches != Branches::default()).then(|| Box::new(branches)))
    }
}
