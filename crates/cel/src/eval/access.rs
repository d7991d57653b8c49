//! Fields, keys and indexes.

use apps_machinery::text::cut;

use super::Evaluator;
use crate::error::{EvalError, Result, failed};
use crate::library::printf;
use crate::node::{Access, Field, Node};
use crate::value::{Text, Val};

/// The container, unless it is an optional that is none, and the access that applies to it.
fn container(value: Val<'_>, access: Access) -> (Option<Val<'_>>, Access) {
    match value {
        Val::Optional(inner) => {
            (inner.as_deref().cloned(), if access == Access::Test { access } else { Access::Optional })
        }
        _ => (Some(value), access),
    }
}

fn member<'a>(container: &Val<'a>, key: &Val<'a>) -> Result<Option<Val<'a>>> {
    match container {
        // A field that is null counts as absent; a map's value does not.
        Val::Map(map) => Ok(map.get(key).transpose()?.filter(|value| !(map.is_object() && matches!(value, Val::Null)))),
        Val::List(list) => {
            let index = match key {
                Val::Int(index) => usize::try_from(*index).ok(),
                Val::Uint(index) => usize::try_from(*index).ok(),
                Val::Double(index) if index.fract() == 0.0 => usize::try_from(*index as i64).ok(),
                _ => return Err(failed!("unsupported index type '{}' in list", key.type_name())),
            };
            index.and_then(|index| list.get(index)).transpose()
        }
        _ => Ok(None),
    }
}

fn missing(container: Option<&Val<'_>>, key: &Val<'_>) -> EvalError {
    let problem = if matches!(container, Some(Val::List(_))) { "index out of bounds" } else { "no such key" };
    failed!("{problem}: {}", cut(&printf::scalar(key).unwrap_or_else(|| key.type_name().into())))
}

impl<'a> Evaluator<'a, '_> {
    pub(super) fn select(&mut self, operand: &'a Node, field: &'a Field, access: Access) -> Result<Val<'a>> {
        let (container, access) = container(self.eval(operand)?, access);
        let escaped = matches!(&container, Some(Val::Map(map)) if map.is_object());
        let name = |name: &'a str| Val::String(Text::Borrowed(name));
        let key = name(if escaped { &field.unescaped } else { &field.written });
        self.access(container.as_ref(), &key, &name(&field.written), access)
    }

    pub(super) fn index(&mut self, operand: &'a Node, index: &'a Node, access: Access) -> Result<Val<'a>> {
        let (container, access) = container(self.eval(operand)?, access);
        let key = if container.is_some() { self.eval(index)? } else { Val::Null };
        self.budget.scan(key.weight())?;
        self.access(container.as_ref(), &key, &key, access)
    }

    fn access(
        &mut self,
        container: Option<&Val<'a>>,
        key: &Val<'a>,
        shown: &Val<'a>,
        access: Access,
    ) -> Result<Val<'a>> {
        self.budget.spend(1)?;
        let found = container.map_or(Ok(None), |container| member(container, key))?;
        let found = found.map(|value| value.paid(self.budget)).transpose()?;
        match access {
            Access::Required => found.ok_or_else(|| missing(container, shown)),
            Access::Optional => Ok(Val::optional(found)),
            Access::Test => Ok(found.is_some().into()),
        }
    }
}
