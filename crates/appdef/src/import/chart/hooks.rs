//! Whether a chart has hooks that expect its workloads to be ready.

use super::files::is_template;
use super::tree::Chart;

const ANNOTATION: &str = "helm.sh/hook";

/// The files of the chart and its subcharts that may declare a post-install or post-upgrade hook.
///
/// Templates are read as text, since any values could turn a hook on. Many charts keep the annotation in their values.
pub fn find(chart: &Chart) -> Vec<String> {
    let found = chart.all().into_iter().flat_map(|chart| {
        let files = chart.files.iter().filter(|(path, _)| is_template(path) || *path == "values.yaml");
        let files = files.filter(|(_, bytes)| declares_one(&String::from_utf8_lossy(bytes)));
        files.map(|(path, _)| format!("{}{path}", chart.url.path().trim_start_matches('/')))
    });
    found.collect()
}

fn declares_one(text: &str) -> bool {
    let lines: Vec<_> = text.lines().filter(|line| !line.trim_start().starts_with('#')).collect();
    lines.iter().enumerate().any(|(index, line)| {
        // Not hook-weight or hook-delete-policy.
        let Some(rest) = line.split(ANNOTATION).skip(1).find(|rest| !rest.starts_with('-')) else { return false };
        let value = match rest.trim_start_matches(['"', '\'', ':', ' ', '|', '>', '-']) {
            "" => lines.get(index + 1).copied().unwrap_or_default(),
            value => value,
        };
        // A template could make it any hook.
        value.contains("post-install") || value.contains("post-upgrade") || value.trim_start().starts_with("{{")
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn hooks_are_found_however_they_are_written() {
        for (text, expected) in [
            (r#"    "helm.sh/hook": pre-install, post-upgrade"#, true),
            ("helm.sh/hook: >-\n  post-install", true),
            (r#"{{ dict "helm.sh/hook-weight" "1" "helm.sh/hook" "post-install" }}"#, true),
            ("helm.sh/hook: {{ .Values.hook }}", true),
            ("helm.sh/hook: test\nname: post-install", false),
            ("helm.sh/hook: pre-install,post-delete\nhelm.sh/hook-weight: {{ .Values.weight }}", false),
            ("  # helm.sh/hook: post-install", false),
        ] {
            assert_eq!(super::declares_one(text), expected, "{text}");
        }
    }
}
