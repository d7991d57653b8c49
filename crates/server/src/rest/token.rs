//! A list's continue token.

use apps_machinery::ApiError;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde::{Deserialize, Serialize};

use crate::host::Part;
use crate::reply::to_json;

/// Where a list goes on.
#[derive(Default, Serialize, Deserialize)]
pub struct Token {
    /// Absent when the client has agreed to go on at a newer revision.
    #[serde(rename = "rv")]
    pub revision: Option<u64>,
    /// The key of the last object sent.
    pub after: String,
    /// The part of the host's list that has the next object.
    #[serde(flatten)]
    pub part: Part,
}

impl Token {
    pub fn decode(text: &str) -> Result<Self, ApiError> {
        let token: Self =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(text).map_err(invalid)?).map_err(invalid)?;
        // To the host, these would mean any revision and no limit.
        if token.revision == Some(0) || token.part.limit == Some(0) {
            return Err(invalid("a number in it is 0"));
        }
        Ok(token)
    }

    pub fn encode(&self) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(to_json(self))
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

pub fn invalid(why: impl std::fmt::Display) -> ApiError {
    ApiError::bad_request(format!("invalid continue token: continue key is not valid: {why}"))
}
