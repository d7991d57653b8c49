//! Cutting a list into pages, and the continue token between them.

use apps_machinery::ApiError;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta;
use serde::{Deserialize, Serialize};

use super::entry::Version;
use super::selection::Selection;
use super::snapshot::Snapshot;

/// Where a list goes on. It is all that another replica needs, and can only move a client within what it selects.
#[derive(Default, Serialize, Deserialize)]
pub struct Token {
    /// Absent when the client has agreed to go on at a newer revision.
    #[serde(rename = "rv")]
    pub revision: Option<u64>,
    /// See [`Snapshot::same_as`].
    #[serde(rename = "as", default, skip_serializing_if = "Option::is_none")]
    pub same_as: Option<u64>,
    /// The key of the last object sent.
    after: String,
    /// How many objects follow it, where they were counted. To count at every page would take quadratic time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    left: Option<usize>,
}

pub struct Page {
    pub metadata: ListMeta,
    pub items: Vec<Version>,
}

/// Up to `limit` of the selected objects, from the token's place on.
pub fn page(selection: &Selection, snapshot: &Snapshot, token: &Token, limit: usize) -> Page {
    let mut rest = selection.after(&snapshot.objects, &token.after).peekable();
    let items = Vec::from_iter(rest.by_ref().take(limit).map(|entry| entry.version(snapshot.revision)));
    let next = items.last().filter(|_| rest.peek().is_some()).map(|last| Token {
        revision: Some(snapshot.revision),
        same_as: snapshot.same_as,
        after: last.key.to_string(),
        left: selection
            .is_plain()
            .then(|| token.left.map_or_else(|| rest.count(), |left| left.saturating_sub(items.len()))),
    });
    let metadata = ListMeta {
        resource_version: Some(snapshot.revision.to_string()),
        continue_: next.as_ref().map(Token::encode),
        remaining_item_count: next.and_then(|next| next.left?.try_into().ok()),
        ..ListMeta::default()
    };
    Page { metadata, items }
}

impl Token {
    pub fn decode(text: &str) -> Result<Self, ApiError> {
        let token: Self =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).map_err(invalid)?).map_err(invalid)?;
        // To the host, this would mean any revision.
        if token.revision == Some(0) {
            return Err(invalid("its revision is 0"));
        }
        Ok(token)
    }

    fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(serde_json::json!(self).to_string())
    }

    pub fn expired(&self) -> ApiError {
        let mut status = ApiError::expired(
            "The provided continue parameter is too old to display a consistent list result. You can start a new list \
             without the continue parameter, or use the continue token in this response to retrieve the remainder of \
             the results. Continuing with the provided token results in an inconsistent list - objects that were \
             created, modified, or deleted between the time the first chunk was returned and now may show up in the list.",
        )
        .into_status();
        status.metadata.continue_ = Some(Self { after: self.after.clone(), ..Self::default() }.encode());
        status.into()
    }
}

fn invalid(why: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request(format!("invalid continue token: continue key is not valid: {why}"))
}

#[cfg(test)]
mod tests {
    use apps_machinery::options::ListOptions;
    use serde_json::json;

    use super::*;
    use crate::storage::ObjectKey;
    use crate::storage::fixtures::{entry, kind, release};

    /// The keys and the remaining count of each page.
    fn pages(namespace: &str, query: &str, limit: usize, mut token: Token) -> Vec<(String, Option<i64>)> {
        let kind = kind(json!({}));
        let odd = |index: usize| json!({"metadata": {"labels": {"apps.example.io-odd": (index % 2).to_string()}}});
        let places = ["a/x", "a/y", "a/z", "a-b/x", "b/x"].into_iter().enumerate();
        let entries = places.map(|(index, place)| entry(&kind, &release(&kind, place, 5, odd(index))));
        let snapshot =
            Snapshot { revision: 7, same_as: None, objects: entries.map(|it| (it.key.clone(), it)).collect() };
        let selection = Selection::new(&kind, ObjectKey { namespace, name: "" }, &ListOptions::parse(query).unwrap());
        let mut pages = Vec::new();
        loop {
            let Page { metadata, items } = page(&selection, &snapshot, &token, limit);
            assert_eq!(metadata.resource_version.as_deref(), Some("7"));
            pages.push((Vec::from_iter(items.iter().map(|item| &*item.key)).join(" "), metadata.remaining_item_count));
            let Some(next) = metadata.continue_ else { return pages };
            token = Token::decode(&next).unwrap();
        }
    }

    #[test]
    fn pages_come_in_etcds_order_and_count_what_remains() {
        let expected = [("a-b/db-x a/db-x", Some(3)), ("a/db-y a/db-z", Some(1)), ("b/db-x", None)];
        assert_eq!(pages("", "", 2, Token::default()), expected.map(|(keys, left)| (keys.to_owned(), left)));
        assert_eq!(pages("a", "", 3, Token::default()), [("a/db-x a/db-y a/db-z".to_owned(), None)]);
    }

    #[test]
    fn with_a_selector_pages_are_full_and_uncounted() {
        let expected = [("a/db-x a/db-z".to_owned(), None), ("b/db-x".to_owned(), None)];
        assert_eq!(pages("", "labelSelector=odd%3D0", 2, Token::default()), expected);
    }

    #[test]
    fn a_token_from_elsewhere_cannot_leave_the_namespace() {
        let from = |after: &str| pages("a-b", "", 9, Token { after: after.into(), ..Token::default() });
        assert_eq!([from("a"), from("a/db-x")], [[("a-b/db-x".to_owned(), None)], [(String::new(), None)]]);
    }
}
