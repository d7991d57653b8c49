//! The versions of JSON Schema.

/// Which keywords count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs, reason = "each is the draft of that number")]
pub enum Draft {
    V4,
    V6,
    V7,
    V2019,
    V2020,
    /// Those of every draft, and Kubernetes' own. For `openAPISchema` and for hints.
    Kubernetes,
}

impl Draft {
    /// What Helm takes a schema without `$schema` to be.
    pub const HELM_DEFAULT: Self = Self::V2020;

    /// The draft that a `$schema` names.
    pub fn named(url: &str) -> Option<Self> {
        let url = url.strip_prefix("http://").or(url.strip_prefix("https://")).unwrap_or(url);
        match url.strip_suffix('#').unwrap_or(url).strip_prefix("json-schema.org/")? {
            "schema" => Some(Self::V2020),
            path => [Self::V4, Self::V6, Self::V7, Self::V2019, Self::V2020]
                .into_iter()
                .find(|draft| path.strip_suffix("/schema") == Some(draft.name())),
        }
    }

    /// As in its URL.
    pub fn name(self) -> &'static str {
        match self {
            Self::V4 => "draft-04",
            Self::V6 => "draft-06",
            Self::V7 => "draft-07",
            Self::V2019 => "draft/2019-09",
            Self::V2020 | Self::Kubernetes => "draft/2020-12",
        }
    }

    /// The `$schema` that names it.
    pub fn url(self) -> String {
        format!("{}://json-schema.org/{}/schema", if self <= Self::V7 { "http" } else { "https" }, self.name())
    }

    /// The keyword that gives a schema its URL.
    pub fn id_keyword(self) -> &'static str {
        if self == Self::V4 { "id" } else { "$id" }
    }

    /// Its keywords that refer to another schema.
    pub fn references(self) -> impl Iterator<Item = Keyword> {
        let all = [(Keyword::Ref, Self::V4), (Keyword::RecursiveRef, Self::V2019), (Keyword::DynamicRef, Self::V2020)];
        all.into_iter().filter(move |(_, since)| self >= *since).map(|(keyword, _)| keyword)
    }
}

/// A keyword that refers to another schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each is the keyword of that name")]
pub enum Keyword {
    Ref,
    RecursiveRef,
    DynamicRef,
}

impl Keyword {
    /// As it is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ref => "$ref",
            Self::RecursiveRef => "$recursiveRef",
            Self::DynamicRef => "$dynamicRef",
        }
    }
}
