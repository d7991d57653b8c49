//! Walking JSON Schema without mistaking data or property names for keywords.

use serde_json::{Map, Value};

/// Keywords whose value maps names of the author's choice to schemas.
const MAPS: [&str; 6] = ["properties", "patternProperties", "definitions", "$defs", "dependentSchemas", "dependencies"];
/// Keywords whose value is data.
const DATA: [&str; 6] = ["default", "const", "enum", "examples", "example", "x-kubernetes-validations"];

/// One step of a JSON pointer, with its slash.
pub fn step(key: &str) -> String {
    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Visits a schema and then each schema inside it, with its pointer. `visit` returns the state for what is inside.
///
/// What is under an unknown keyword counts as a schema too, since references may point there.
pub fn visit<S, E>(
    schema: &mut Value,
    pointer: &str,
    state: &S,
    each: &mut impl FnMut(&mut Map<String, Value>, &str, &S) -> Result<S, E>,
) -> Result<(), E> {
    match schema {
        Value::Array(items) => {
            (0..).zip(items).try_for_each(|(index, item)| visit(item, &format!("{pointer}/{index}"), state, each))
        }
        Value::Object(keywords) => {
            let state = each(keywords, pointer, state)?;
            for (keyword, value) in keywords.iter_mut().filter(|(keyword, _)| !DATA.contains(&keyword.as_str())) {
                let pointer = format!("{pointer}{}", step(keyword));
                match value {
                    Value::Object(named) if MAPS.contains(&keyword.as_str()) => {
                        for (name, inner) in named {
                            visit(inner, &format!("{pointer}{}", step(name)), &state, each)?;
                        }
                    }
                    other => visit(other, &pointer, &state, each)?,
                }
            }
            Ok(())
        }
        _ => Ok(()),
    }
}

/// Changes a schema and each schema inside it.
pub fn edit(schema: &mut Value, mut each: impl FnMut(&mut Map<String, Value>)) {
    let Ok(()) = visit(schema, "", &(), &mut |keywords, _, ()| {
        each(keywords);
        Ok::<_, std::convert::Infallible>(())
    });
}
