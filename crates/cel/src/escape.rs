//! Kubernetes' spelling of property names that are not CEL identifiers.

const RESERVED: &str = "true false null in as break const continue else for function if import let loop package namespace return var void while";
const ESCAPES: [(&str, &str); 4] = [("__underscores__", "__"), ("__dot__", "."), ("__dash__", "-"), ("__slash__", "/")];

/// The property that `identifier` stands for: `a__dash__b` is `a-b`, and `__if__` is `if`.
pub(crate) fn unescape(identifier: &str) -> String {
    let word = identifier.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = RESERVED.split(' ').find(|reserved| Some(*reserved) == word) {
        return word.to_owned();
    }
    let (mut name, mut rest) = (String::new(), identifier);
    while let Some(start) = rest.find('_') {
        let (escape, text) =
            ESCAPES.into_iter().find(|(escape, _)| rest[start..].starts_with(escape)).unwrap_or(("_", "_"));
        name.extend([&rest[..start], text]);
        rest = &rest[start + escape.len()..];
    }
    name + rest
}
