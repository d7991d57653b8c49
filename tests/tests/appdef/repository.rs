//! Classic repositories, which helm has packaged and indexed.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;
use crate::web::{Request, Response, serve};

/// `operator:secret`.
const LOGIN: &str = "Basic b3BlcmF0b3I6c2VjcmV0";

/// A folder with these versions of the chart `app`, and their index.
fn repository(versions: &[&str], index_flags: &[&str]) -> String {
    let repository = folder(&[("README", "")]);
    for version in versions {
        fs::copy(archive(version), format!("{repository}/app-{version}.tgz")).expect("the sandbox is writable");
    }
    helm(&["repo", "index", &repository]).args(index_flags).ok();
    repository
}

fn files(folder: &str) -> impl Fn(&Request) -> Response + use<> {
    let folder = Path::new(folder).to_owned();
    move |request| {
        let name = request.path.strip_prefix("/charts/");
        name.and_then(|name| fs::read(folder.join(name)).ok()).map_or(Response::Status(404), Response::Body)
    }
}

fn private(inner: impl Fn(&Request) -> Response) -> impl Fn(&Request) -> Response {
    move |request| if request.authorization.as_deref() == Some(LOGIN) { inner(request) } else { Response::Status(401) }
}

fn from(url: &str) -> apps_tests::Run {
    pull("app").args(&["--repo", url])
}

#[test]
fn a_name_and_a_repository_become_the_releases_chart() {
    for flags in [&[][..], &["--json"]] {
        let url = serve(files(&repository(&["v1.9.0", "v1.10.0", "2.0.0-rc.1"], flags))).0 + "/charts";
        let output = from(&format!("{url}/")).output().expect(0);
        let definition: Value = serde_json::from_str(&output.stdout).unwrap();
        let chart = json!({"repository": url, "name": "app", "version": "v1.10.0"});
        let expected = json!({"prefix": "app-", "chart": chart, "template": {"serviceAccountName": "installer"}});
        assert_eq!((&definition["spec"]["release"], release_of(&definition)), (&expected, "v1.10.0"));
        assert!(!output.stderr.contains("--secret-ref"), "{}", output.stderr);

        let own_source = import("app").args(&["--repo", &url]).json();
        assert!(own_source["spec"]["release"]["chart"].is_null());
        assert_eq!(own_source["spec"]["release"]["chartRef"]["name"], "app");
        assert_says(&pull("other").args(&["--repo", &url]).output().expect(2).stderr, &["no chart of that name"]);
    }
}

#[test]
fn a_constraint_chooses_the_version_that_helm_chooses() {
    let versions =
        ["0.0.3", "0.0.4", "0.2.1", "0.3.0", "1.2.0", "v1.2.5", "1.3.0+b7", "1.4.0-rc.1", "2.0.0", "3.0.0-a"];
    let url = serve(files(&repository(&versions, &[]))).0 + "/charts";
    let constraints = "1.2.5;1.2;1;1.3.0;1.x;*;^1.2;^0.2;^0.0.3;^0;~1.2.1;~1;~> 0.2;<1.3;<=1.2;>1.2 <2;>2;>= 1.2, < 1.3;\
                       !=2.0.0;!=2.x;0.1 - 1.2;^0.2 || ~1.2;>=0.0.0-0;~1.4.0-0;^1.0.0-0;1.4.0-rc.1;1.4.0;=v1.2.0;9;newest";
    for constraint in constraints.split(';') {
        let theirs = helm(&["show", "values", "app", "--repo", &url, "--version", constraint]).output();
        let theirs = theirs.success().then(|| theirs.stdout.trim_start_matches("release:").trim().to_owned());
        let ours = from(&url).args(&["--version", constraint]).output();
        let ours = serde_json::from_str::<Value>(&ours.stdout).ok();
        let chosen = ours.as_ref().and_then(|it| it["spec"]["release"]["chart"]["version"].as_str());
        assert_eq!(chosen, theirs.as_deref(), "{constraint}");
        assert_eq!(ours.as_ref().map(release_of), chosen);
    }
}

#[test]
fn a_private_repository_takes_helms_logins_and_none_reaches_the_definition() {
    let url = serve(private(files(&repository(&["1.0.0"], &[])))).0 + "/charts";
    assert_says(&from(&url).output().expect(2).stderr, &["401", "--username", "helm repo add"]);
    assert_says(&from(&url).args(&["--username=operator", "--password=no"]).output().expect(2).stderr, &["refused"]);
    assert_says(&from(&url).args(&["--username=operator"]).output().expect(2).stderr, &["--password"]);

    let config = file("");
    let add = ["repo", "add", "company", &url, "--username=operator", "--password=secret"];
    helm(&add).env("HELM_REPOSITORY_CONFIG", &config).ok();
    for run in [
        from(&url).args(&["--username=operator", "--password=secret"]),
        from(&url).args(&["--username=operator", "--password-stdin"]).stdin("secret\n"),
        from(&url.replace("://", "://operator:secret@")),
        from(&url).env("HELM_REPOSITORY_CONFIG", &config),
        pull("company/app").env("HELM_REPOSITORY_CONFIG", &config),
    ] {
        let output = run.output().expect(0);
        assert_says(&output.stderr, &["kubectl create secret generic", "--secret-ref"]);
        let definition: Value = serde_json::from_str(&output.stdout).unwrap();
        assert_eq!(
            definition["spec"]["release"]["chart"],
            json!({"repository": url, "name": "app", "version": "1.0.0"})
        );
    }

    let named = from(&url).env("HELM_REPOSITORY_CONFIG", &config).args(&["--secret-ref=login"]).output().expect(0);
    assert!(!named.stderr.contains("create secret"), "{}", named.stderr);
    let definition: Value = serde_json::from_str(&named.stdout).unwrap();
    assert_eq!(definition["spec"]["release"]["chart"]["secretRef"], json!({"name": "login"}));
}

#[test]
fn a_login_follows_neither_a_link_nor_a_redirect_to_another_host() {
    let folder = repository(&["1.0.0"], &[]);
    let stored = files(&folder);
    let (elsewhere, requests) = serve(move |request| match request.path.strip_prefix("/moved") {
        Some(path) => Response::Redirect(path.into()),
        None => stored(request),
    });
    let target = elsewhere.clone();
    let redirecting = serve(private(move |request| Response::Redirect(format!("{target}/moved{}", request.path)))).0;
    let linking = serve(private(files(&folder))).0;

    let login = ["--username=operator", "--password=secret"];
    from(&format!("{redirecting}/charts")).args(&login).ok();
    helm(&["repo", "index", &folder, "--url", &format!("{elsewhere}/charts")]).ok();
    from(&format!("{linking}/charts")).args(&login).ok();
    assert_eq!(requests.try_iter().map(|request| request.authorization).collect::<Vec<_>>(), [const { None }; 5]);
}

#[test]
fn a_broken_repository_is_refused_with_the_cause() {
    let folder = repository(&["1.0.0"], &[]);
    fs::copy(archive("6.6.6"), format!("{folder}/app-1.0.0.tgz")).unwrap();
    for (url, says) in [
        (serve(files(&folder)).0 + "/charts", "but the index says"),
        (serve(files(&folder)).0, "index.yaml: 404"),
        (serve(|_| Response::Body("<html></html>".into())).0, "not the index of a chart repository"),
        (serve(|_| Response::Announce(1 << 30)).0, "larger than 200 MiB"),
        (serve(|request| Response::Redirect(request.path.clone())).0, "redirects more than 10 times"),
        ("charts".into(), "starts with https://"),
    ] {
        let output = from(&url).output().expect(2);
        assert!(output.stdout.is_empty());
        assert_says(&output.stderr, &[says]);
    }
}
