//! A repository's `index.yaml`. Public ones are tens of megabytes, so nothing is built for the other charts.

use std::collections::HashMap;
use std::ops::ControlFlow;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::input;

/// One version of a chart.
#[derive(Debug, Default, Deserialize, PartialEq)]
#[serde(default)]
pub struct Entry {
    pub version: String,
    pub urls: Option<Vec<String>>,
    /// The archive's SHA-256, or empty.
    pub digest: String,
}

#[derive(Deserialize)]
struct JsonIndex<'a> {
    #[serde(borrow)]
    entries: HashMap<String, &'a RawValue>,
}

/// The versions of a chart. There are none if the index does not have it.
pub fn entries(index: &[u8], chart: &str) -> Result<Vec<Entry>> {
    // `helm repo index --json` writes this, and a YAML parser would hold all of it as one flow mapping.
    if let Ok(JsonIndex { entries }) = serde_json::from_slice(index) {
        let listed = entries.get(chart).map_or("[]", |listed| listed.get());
        return Ok(serde_json::from_str::<Vec<Option<Entry>>>(listed)?.into_iter().flatten().collect());
    }
    let (mut entries, mut is_index) = (Vec::<Entry>::new(), false);
    input::nodes(&String::from_utf8_lossy(index), |node| {
        let inside = match node.path {
            [_, top, name, inside @ ..] if top == "entries" && name == chart => inside,
            _ if !entries.is_empty() => return ControlFlow::Break(()),
            path => {
                is_index |= matches!(path, [_, top] if top == "entries");
                return ControlFlow::Continue(());
            }
        };
        match (inside, entries.last_mut(), node.text()) {
            ([_], ..) => entries.push(Entry::default()),
            ([_, field], Some(entry), Some(text)) if field == "version" => entry.version = text.into(),
            ([_, field], Some(entry), Some(text)) if field == "digest" => entry.digest = text.into(),
            ([_, field, _], Some(entry), Some(text)) if field == "urls" => {
                entry.urls.get_or_insert_default().push(text.into());
            }
            _ => {}
        }
        ControlFlow::Continue(())
    })
    .context("its index.yaml is not YAML")?;
    anyhow::ensure!(is_index, "its index.yaml is not the index of a chart repository");
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_charts_own_fields_are_read_and_nothing_after_them() {
        let index = "
entries:
  other: [{version: 9.0.0}]
  app:
  - {dependencies: [{version: 7.0.0}], digest: null, urls: [a.tgz], version: 1.10}
  later: [
";
        let expected = Entry { version: "1.10".into(), urls: Some(vec!["a.tgz".into()]), digest: String::new() };
        assert_eq!(entries(index.replace("[\n", "\n  - a\n  - 'b").as_bytes(), "app").unwrap(), [expected]);
        assert!(entries(index.as_bytes(), "later").unwrap_err().to_string().contains("not YAML"));
        assert!(entries(b"<html></html>", "app").unwrap_err().to_string().contains("not the index"));
    }
}
