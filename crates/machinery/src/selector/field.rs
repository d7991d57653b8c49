//! Field selectors, on the two fields that every kind has.

use std::fmt;

use super::SelectorError;
use crate::text::cut;

/// A field that can be selected on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SelectableField {
    /// `metadata.name`.
    Name,
    /// `metadata.namespace`.
    Namespace,
}

impl SelectableField {
    /// The field's name in a selector.
    pub fn path(self) -> &'static str {
        match self {
            Self::Name => "metadata.name",
            Self::Namespace => "metadata.namespace",
        }
    }
}

/// One test of one field.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct FieldRequirement {
    /// The field.
    pub field: SelectableField,
    /// Whether the field must equal the value, or differ from it.
    pub equal: bool,
    /// The value, without escapes.
    pub value: String,
}

impl fmt::Display for FieldRequirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = self.value.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        write!(f, "{}{}{value}", self.field.path(), if self.equal { "=" } else { "!=" })
    }
}

/// Requirements that must all hold. The default selects everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct FieldSelector(Vec<FieldRequirement>);

impl FieldSelector {
    /// Reads the `fieldSelector` parameter.
    pub fn parse(text: &str) -> Result<Self, SelectorError> {
        let mut escaped = false;
        let terms = text.split(|character| {
            let separates = character == ',' && !escaped;
            escaped = character == '\\' && !escaped;
            separates
        });
        terms.filter(|term| !term.is_empty()).map(|term| requirement(text, term)).collect()
    }

    /// Whether an object passes every requirement.
    pub fn matches(&self, namespace: &str, name: &str) -> bool {
        self.0.iter().all(|requirement| {
            let actual = match requirement.field {
                SelectableField::Name => name,
                SelectableField::Namespace => namespace,
            };
            (actual == requirement.value) == requirement.equal
        })
    }

    /// The one value that the selector allows for a field, if it pins it.
    pub fn exact(&self, field: SelectableField) -> Option<&str> {
        self.0
            .iter()
            .find(|requirement| requirement.field == field && requirement.equal)
            .map(|found| found.value.as_str())
    }

    /// The requirements, in the order given.
    pub fn requirements(&self) -> &[FieldRequirement] {
        &self.0
    }

    /// Whether everything is selected.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<FieldRequirement> for FieldSelector {
    fn from_iter<I: IntoIterator<Item = FieldRequirement>>(requirements: I) -> Self {
        Self(requirements.into_iter().collect())
    }
}

impl fmt::Display for FieldSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&Vec::from_iter(self.0.iter().map(FieldRequirement::to_string)).join(","))
    }
}

fn requirement(selector: &str, term: &str) -> Result<FieldRequirement, SelectorError> {
    let (left, right) = term.split_once('=').ok_or_else(|| {
        SelectorError(format!("invalid selector: '{}'; can't understand '{}'", cut(selector), cut(term)))
    })?;
    let (path, equal, value) = match left.strip_suffix('!') {
        Some(path) => (path, false, right),
        None => (left, true, right.strip_prefix('=').unwrap_or(right)),
    };
    let value = unescape(value).map_err(|why| SelectorError(format!("invalid field selector: {why}")))?;
    let field = [SelectableField::Name, SelectableField::Namespace].into_iter().find(|field| field.path() == path);
    let field = field.ok_or_else(|| SelectorError(format!("field label not supported: {}", cut(path))))?;
    Ok(FieldRequirement { field, equal, value })
}

fn unescape(text: &str) -> Result<String, String> {
    let (mut value, mut characters) = (String::new(), text.chars());
    while let Some(character) = characters.next() {
        value.push(match character {
            '\\' => match characters.next() {
                Some(escaped @ ('\\' | ',' | '=')) => escaped,
                other => return Err(format!("invalid escape sequence: \\{}", String::from_iter(other))),
            },
            '=' => return Err(format!("unescaped character in value: {}", u32::from(character))),
            plain => plain,
        });
    }
    Ok(value)
}
