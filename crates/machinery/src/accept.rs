//! Content negotiation: what a client's `Accept` asks for, and what its `Content-Type` says it sent.

use crate::ApiError;

const MEDIA_TYPES: [&str; 2] = [Encoding::Json.media_type(), Encoding::Yaml.media_type()];

/// How a body is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    /// `application/json`.
    #[default]
    Json,
    /// `application/yaml`.
    Yaml,
}

impl Encoding {
    /// Reads a request's body.
    pub fn decode(self, body: &[u8]) -> Result<crate::decode::Decoded, crate::decode::DecodeError> {
        match self {
            Self::Json => crate::decode::json(body),
            Self::Yaml => crate::decode::yaml(body),
        }
    }

    /// The value for `Content-Type`.
    pub const fn media_type(self) -> &'static str {
        match self {
            Self::Json => "application/json",
            Self::Yaml => "application/yaml",
        }
    }

    /// Reads the `Content-Type` of a create, update or delete. An empty one means JSON.
    pub fn of_request(content_type: &str) -> Result<Self, ApiError> {
        match content_type.split(';').next().unwrap_or_default().trim().to_ascii_lowercase().as_str() {
            "" | "application/json" => Ok(Self::Json),
            "application/yaml" => Ok(Self::Yaml),
            _ => Err(ApiError::unsupported_media_type(&MEDIA_TYPES)),
        }
    }
}

/// What stands in the response for each object.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Form {
    /// The object itself.
    #[default]
    Object,
    /// A row of a `Table`.
    Table,
    /// A `PartialObjectMetadata`. Not acceptable for a list.
    Metadata,
    /// An item of a `PartialObjectMetadataList`. Acceptable only for a list.
    MetadataList,
}

/// The outcome of negotiation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Accepted {
    /// How the response is written.
    pub encoding: Encoding,
    /// What it holds.
    pub form: Form,
    /// The `apiVersion` of a Table or of partial metadata: `meta.k8s.io/v1` or `meta.k8s.io/v1beta1`.
    pub meta_version: &'static str,
}

impl Default for Accepted {
    fn default() -> Self {
        Self { encoding: Encoding::Json, form: Form::Object, meta_version: "meta.k8s.io/v1" }
    }
}

/// Picks the client's most wanted clause that we can serve. An empty header asks for the object as JSON.
pub fn negotiate(header: &str) -> Result<Accepted, ApiError> {
    if header.is_empty() {
        return Ok(Accepted::default());
    }
    let candidates = header.split(',').filter_map(clause);
    let best = candidates.reduce(|best, next| if next.rank > best.rank { next } else { best });
    best.map(|clause| clause.accepted).ok_or_else(|| ApiError::not_acceptable(&MEDIA_TYPES))
}

struct Clause {
    accepted: Accepted,
    /// The `q` parameter, and then how specific the media type is.
    rank: (f32, u8),
}

fn clause(text: &str) -> Option<Clause> {
    let mut parts = text.split(';').map(str::trim);
    let (encoding, specificity) = match parts.next()? {
        "application/json" => (Encoding::Json, 2),
        "application/yaml" => (Encoding::Yaml, 2),
        "application/*" => (Encoding::Json, 1),
        "*/*" | "*" => (Encoding::Json, 0),
        _ => return None,
    };
    let (mut quality, mut kind, mut group, mut version) = (1.0, None, None, None);
    for (name, value) in parts.filter_map(|parameter| parameter.split_once('=')) {
        match (name.trim(), value.trim()) {
            ("q", value) => quality = value.parse().ok().filter(|quality: &f32| quality.is_finite()).unwrap_or(0.0),
            ("as", value) => kind = Some(value),
            ("g", value) => group = Some(value),
            ("v", value) => version = Some(value),
            ("stream", "" | "watch") | ("sv", "" | "v1") => {}
            ("stream" | "sv", _) => return None,
            _ => {}
        }
    }
    let form = match (kind, group) {
        (None, None) if version.is_none() => Form::Object,
        (Some("Table"), Some("meta.k8s.io")) => Form::Table,
        (Some("PartialObjectMetadata"), Some("meta.k8s.io")) => Form::Metadata,
        (Some("PartialObjectMetadataList"), Some("meta.k8s.io")) => Form::MetadataList,
        _ => return None,
    };
    let meta_version = match (version, form) {
        (Some("v1"), _) | (None, Form::Object) => "meta.k8s.io/v1",
        (Some("v1beta1"), _) => "meta.k8s.io/v1beta1",
        _ => return None,
    };
    Some(Clause { accepted: Accepted { encoding, form, meta_version }, rank: (quality, specificity) })
}
