//! The merge keys of `spec`, for server-side apply.

use std::collections::HashMap;
use std::sync::Arc;

use apps_machinery::managed::{MapShape, Scalar, Shape};

use crate::Schema;
use crate::field::{FieldId, SPEC};
use crate::json::Types;
use crate::limits::{self, Steps};
use crate::source::Dialect;

impl Schema {
    /// How `spec` is split into fields that managers own. Built on each call.
    pub fn shape(&self) -> Shape {
        self.shape_of(SPEC, limits::PUBLISHED_DEPTH, &mut HashMap::new(), &mut Steps::new(limits::UNFOLDED))
    }

    fn shape_of(
        &self,
        id: FieldId,
        levels: usize,
        built: &mut HashMap<(FieldId, usize), Shape>,
        steps: &mut Steps,
    ) -> Shape {
        if let Some(shape) = built.get(&(id, levels)) {
            return shape.clone();
        }
        let field = &self.fields[id];
        if levels == 0 || steps.exhausted() || !steps.spend(field.breadth()) {
            return Shape::Deduced;
        }
        let mut below =
            |id: Option<FieldId>| id.map(|id| self.shape_of(id, levels - 1, built, steps)).unwrap_or_default();
        // A wrong type in an apply is a 500 from a CRD's field manager. Helm's rules leave it to validation.
        let typed = self.dialect == Dialect::Kubernetes;
        let shape = match field.types - Types::NULL {
            Types::BOOLEAN if typed => Shape::Scalar(Scalar::Boolean),
            Types::INTEGER | Types::NUMBER if typed => Shape::Scalar(Scalar::Number),
            Types::STRING if typed => Shape::Scalar(Scalar::String),
            Types::ARRAY if typed || field.list_type != Default::default() => {
                Shape::list(below(field.items), field.list_type.clone())
            }
            types if types.contains(Types::OBJECT) => {
                let map = MapShape {
                    fields: field.properties.iter().map(|it| (it.name.to_string(), below(Some(it.field)))).collect(),
                    // Unknown keys get past the field manager, as below a CRD's open `spec`. Pruning judges them.
                    others: Some(below(field.rest)),
                    atomic: field.atomic_map,
                };
                if typed && types == Types::OBJECT { map.into() } else { Shape::Untyped(Arc::new(map)) }
            }
            _ => Shape::Deduced,
        };
        built.insert((id, levels), shape.clone());
        shape
    }
}
