//! A request's body.

use std::time::Duration;

use apps_machinery::ApiError;
use apps_machinery::accept::Encoding;
use apps_machinery::decode::{self, DecodeError, Decoded};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;

use crate::filters::MAX_BODY;

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(20);

pub async fn read(body: Incoming) -> Result<Bytes, ApiError> {
    match tokio::time::timeout(UPLOAD_TIMEOUT, Limited::new(body, MAX_BODY).collect()).await {
        Ok(Ok(collected)) => Ok(collected.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(ApiError::too_large(format!("limit is {MAX_BODY}"))),
        Ok(Err(error)) => Err(ApiError::bad_request(format!("the request's body cannot be read: {error}"))),
        Err(_) => {
            Err(ApiError::new(408, "Timeout", format!("the request's body did not arrive within {UPLOAD_TIMEOUT:?}")))
        }
    }
}

pub fn decode(encoding: Encoding, body: &[u8]) -> Result<Decoded, DecodeError> {
    match encoding {
        Encoding::Json => decode::json(body),
        Encoding::Yaml => decode::yaml(body),
    }
}
