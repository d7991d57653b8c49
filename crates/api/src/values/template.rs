//! `release.values`: a tree of values, some of them expressions.

use apps_cel::{Bindings, CallSite, Type};
use apps_machinery::field::{FieldError, FieldErrorKind};
use apps_schema::{Path, UNKNOWN_TEXT};
use serde_json::{Map, Value};

use super::environment::{Variables, declarations};
use super::reference::{self, Reference};
use super::text::{Allowance, Compiler, Evaluated, Text, describe, is_reference, one_line, whole_numbers};
use crate::release::{is_platform_key, unreadable};

const FIELD: &str = "spec.release.values";
/// The leader reads each one at every change.
const MAX_REFERENCES: usize = 64;

pub(super) struct Template {
    root: Node,
    spec_type: Type,
    /// Its calls to `secretKey()` and `output()`.
    pub references: Vec<CallSite>,
}

enum Node {
    Constant(Value),
    Text(Text),
    List(Vec<Node>),
    Object(Vec<(String, Node)>),
}

/// What a template comes to for one object.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Overlay {
    /// With [`UNKNOWN_TEXT`] for each reference.
    pub values: Map<String, Value>,
    pub references: Vec<Reference>,
    /// For each of those, whether the definition spells it out, so that the tenant did not choose it.
    pub spelled_out: Vec<bool>,
}

/// Where one part of the values comes from.
pub(super) struct Origin<'a> {
    /// Its path, which starts with `spec` as those in a schema's errors do.
    pub path: String,
    /// None for a constant.
    pub text: Option<&'a Text>,
    pub value: Value,
}

/// A path into the values, as a message has it.
pub(super) fn rooted(root: &str, path: &impl ToString) -> String {
    let path = path.to_string();
    format!("{root}{}", path.strip_prefix("spec").unwrap_or_default())
}

impl Template {
    pub fn compile(values: &Map<String, Value>, spec_type: &Type) -> Result<Self, String> {
        if let Some(key) = values.keys().find(|key| is_platform_key(key)) {
            let field = rooted(FIELD, &Path::Field(&Path::Spec, key));
            return Err(format!("{field}: keys that start with an underscore are reserved for the platform"));
        }
        let values = Value::Object(values.clone());
        if let Some(fault) = unreadable(&values).first() {
            return Err(rooted(FIELD, fault));
        }
        let declarations = reference::FUNCTIONS.into_iter().fold(declarations(spec_type), |all, it| all.function(it));
        let mut builder = Builder { compiler: Compiler::new(declarations), references: Vec::new() };
        let root = builder.node(&values, &Path::Spec, false)?;
        if builder.references.len() > MAX_REFERENCES {
            return Err(format!("{FIELD}: there are more than {MAX_REFERENCES} references"));
        }
        Ok(Self { root, spec_type: spec_type.clone(), references: builder.references })
    }

    pub fn evaluate(&self, variables: &Variables) -> Result<Overlay, FieldError> {
        self.run(variables, None).map(|(overlay, _)| overlay)
    }

    /// Where each part of what [`Template::evaluate`] gives comes from. It is apart because only a refusal needs it.
    pub fn origins(&self, variables: &Variables) -> Option<Vec<Origin<'_>>> {
        self.run(variables, Some(Vec::new())).ok()?.1
    }

    fn run<'t>(
        &'t self,
        variables: &Variables,
        origins: Option<Vec<Origin<'t>>>,
    ) -> Result<(Overlay, Option<Vec<Origin<'t>>>), FieldError> {
        let bindings = variables.bind(&self.spec_type);
        let mut run = Run { bindings, left: Allowance::default(), overlay: Overlay::default(), origins };
        if let Some(Value::Object(values)) = run.node(&self.root, &Path::Spec)? {
            run.overlay.values = values;
        }
        Ok((run.overlay, run.origins))
    }

    /// Values of the shape that the template gives to any object, and the paths of its constants.
    pub fn sample(&self) -> (Value, Vec<String>) {
        let mut constants = Vec::new();
        (self.root.sample(&Path::Spec, &mut constants).unwrap_or_default(), constants)
    }
}

impl Node {
    fn sample(&self, path: &Path, constants: &mut Vec<String>) -> Option<Value> {
        Some(match self {
            Self::Constant(value) => {
                constants.push(path.to_string());
                value.clone()
            }
            Self::Text(text) => sample_of(text.result_type())?,
            Self::List(_) => Value::Array(Vec::new()),
            Self::Object(fields) => Value::from_iter(
                fields.iter().filter_map(|(key, node)| Some((key, node.sample(&Path::Field(path, key), constants)?))),
            ),
        })
    }
}

fn sample_of(of: &Type) -> Option<Value> {
    Some(match of {
        Type::Optional(inner) => sample_of(inner)?,
        Type::Bool => true.into(),
        Type::Int | Type::Uint | Type::Double => 1.into(),
        Type::List(..) => Value::Array(Vec::new()),
        Type::Map(..) | Type::Object(_) => Map::new().into(),
        Type::Dyn | Type::Null | Type::Parameter(_) => return None,
        _ => UNKNOWN_TEXT.into(),
    })
}

struct Builder {
    compiler: Compiler,
    references: Vec<CallSite>,
}

impl Builder {
    fn node(&mut self, value: &Value, path: &Path, in_list: bool) -> Result<Node, String> {
        Ok(match value {
            Value::String(source) => {
                self.text(source, in_list).map_err(|why| format!("{}: {why}", rooted(FIELD, path)))?
            }
            Value::Array(items) => {
                let node = |(index, item)| self.node(item, &Path::Item(path, index), true);
                Node::List(items.iter().enumerate().map(node).collect::<Result<_, _>>()?)
            }
            Value::Object(fields) if !fields.is_empty() => {
                let mut nodes = Vec::new();
                for (key, field) in fields {
                    let path = Path::Field(path, key);
                    let key = self.compiler.text(key).ok().and_then(|text| text.literal().map(str::to_owned));
                    let why = "a key cannot hold an expression; build the whole map in one, or write $${ for a literal";
                    let key = key.ok_or_else(|| format!("{}: {why}", rooted(FIELD, &path)))?;
                    nodes.push((key, self.node(field, &path, in_list)?));
                }
                Node::Object(nodes)
            }
            _ => {
                let mut value = value.clone();
                whole_numbers(&mut value);
                Node::Constant(value)
            }
        })
    }

    fn text(&mut self, source: &str, in_list: bool) -> Result<Node, String> {
        let text = self.compiler.text(source)?;
        if let Some(literal) = text.literal() {
            return Ok(Node::Constant(literal.into()));
        }
        let called = text.calls().next().map(|call| call.function);
        match called {
            Some(name) if !is_reference(text.result_type()) => Err(format!("{name}() must be the whole value")),
            // Flux merges the references into the values, and a merge replaces a list whole.
            Some(name) if in_list => Err(format!("{name}() cannot be inside a list")),
            _ => {
                self.references.extend(text.calls().cloned());
                Ok(Node::Text(text))
            }
        }
    }
}

struct Run<'t, 'v> {
    bindings: Bindings<'v>,
    left: Allowance,
    overlay: Overlay,
    origins: Option<Vec<Origin<'t>>>,
}

impl<'t: 'v, 'v> Run<'t, 'v> {
    fn node(&mut self, node: &'t Node, path: &Path) -> Result<Option<Value>, FieldError> {
        let (value, text) = match node {
            Node::Constant(value) => (Some(value.clone()), None),
            Node::Text(text) => (self.text(text, path)?, Some(text)),
            Node::List(nodes) => {
                let mut items = Vec::with_capacity(nodes.len());
                for node in nodes {
                    items.extend(self.node(node, &Path::Item(path, items.len()))?);
                }
                return Ok(Some(items.into()));
            }
            Node::Object(nodes) => {
                let mut fields = Map::new();
                for (key, node) in nodes {
                    fields.extend(self.node(node, &Path::Field(path, key))?.map(|value| (key.clone(), value)));
                }
                return Ok(Some(fields.into()));
            }
        };
        if let (Some(origins), Some(value)) = (&mut self.origins, &value) {
            origins.push(Origin { path: path.to_string(), text, value: value.clone() });
        }
        Ok(value)
    }

    fn text(&mut self, text: &'t Text, path: &Path) -> Result<Option<Value>, FieldError> {
        let failed = |why: String| {
            let detail = format!("{} fails for this object: {why}", one_line(&text.source));
            FieldError::new(FieldErrorKind::Invalid, rooted("values", path), None, detail)
        };
        Ok(match text.evaluate(&self.bindings, &mut self.left).map_err(|error| failed(describe(&error)))? {
            Evaluated::Nothing => None,
            Evaluated::Value(value) => Some(value),
            Evaluated::Call(call) => {
                self.overlay.references.push(Reference::new(keys(path), &call).map_err(failed)?);
                self.overlay.spelled_out.push(call.is_literal);
                Some(UNKNOWN_TEXT.into())
            }
        })
    }
}

/// The keys of a path that goes through no list.
pub(super) fn keys(path: &Path) -> Vec<String> {
    let Path::Field(parent, key) = path else { return Vec::new() };
    let mut keys = keys(parent);
    keys.push((*key).to_owned());
    keys
}
