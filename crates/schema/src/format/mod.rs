//! String formats. Kubernetes and Helm know different ones, and read some of the same names differently.

mod helm;
mod kubernetes;

/// A format that is enforced.
#[derive(Debug)]
pub(crate) struct Format {
    pub(crate) name: &'static str,
    pub(crate) accepts: fn(&str) -> bool,
}

impl Format {
    const fn new(name: &'static str, accepts: fn(&str) -> bool) -> Self {
        Self { name, accepts }
    }

    /// The format that a CRD enforces under this name, in which dashes do not count.
    pub(crate) fn of_kubernetes(name: &str) -> Option<&'static Self> {
        let named = |format: &&Self| format.name.replace('-', "") == name.replace('-', "");
        let exact = kubernetes::FORMATS.iter().find(|format| format.name == name);
        exact.or_else(|| kubernetes::FORMATS.iter().find(named))
    }

    /// The format that Helm enforces under this name.
    pub(crate) fn of_helm(name: &str) -> Option<&'static Self> {
        helm::FORMATS.iter().find(|format| format.name == name)
    }

    /// Steps to check `text`. A few bytes of regular expression can take milliseconds to compile.
    pub(crate) fn cost(&self, text: &str) -> usize {
        if self.name == "regex" { 20_000 } else { 1 + text.len() / 8 }
    }
}

/// Whether `$text` matches a fixed pattern, which is compiled when it is first needed.
macro_rules! is_match {
    ($pattern:expr, $text:expr) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("a fixed pattern compiles"));
        REGEX.is_match($text)
    }};
}
use is_match;

fn is_date(text: &str) -> bool {
    apps_cel::parse_date(text).is_some()
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<std::net::Ipv6Addr>().is_ok()
}
