//! The image, and by hand what a container runtime would do with it.

use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::LazyLock;

use apps_tests::{Cluster, NAME, NAMESPACE, Process, Run, Sandbox, built, program, repository};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::installation::get;

static IMAGE: LazyLock<Image> = LazyLock::new(Image::build);

struct Image {
    /// How it wants to be run.
    config: Value,
    layers: Vec<PathBuf>,
    _sandbox: Sandbox,
}

impl Image {
    fn build() -> Self {
        let sandbox = Sandbox::new();
        let (folder, run) = (sandbox.folder(), |program: PathBuf| Run::new(sandbox.command(program)));
        run(repository().join("hack/image.sh")).args(&[built(NAME), folder.join("image.tar")]).ok();
        run(program("tar")).args(&["-xf"]).args(&[folder.join("image.tar"), "-C".into(), folder.into()]).ok();
        let blob = |descriptor: &Value| {
            let digest = text(&descriptor["digest"]);
            let file = folder.join("blobs").join(digest.replace(':', "/"));
            assert_eq!(descriptor["size"], file.metadata().expect("the blob is there").len());
            assert_eq!(digest[7..], run(program("sha256sum")).args(&[&file]).ok()[..64]);
            file
        };
        let read = |file| apps_tests::read_yaml(file);
        let manifest = read(blob(&read(folder.join("index.json"))["manifests"][0]));
        let layers = manifest["layers"].as_array().expect("a list").iter().map(blob).collect();
        Self { config: read(blob(&manifest["config"]))["config"].take(), layers, _sandbox: sandbox }
    }
}

fn text(value: &Value) -> String {
    value.as_str().expect("a string").to_owned()
}

/// A pod of the Deployment as it is now, not started yet. It has the image's files, its volumes and its account, and nothing else.
pub fn pod(cluster: &Cluster) -> Process {
    let (sandbox, pod) = (&cluster.sandbox, &get(cluster, "apps/v1", "Deployment", NAME)["spec"]["template"]["spec"]);
    let (container, name) = (&pod["containers"][0], sandbox.unique("root"));
    let root = sandbox.folder().join(&name);

    let account = format!("{name}/var/run/secrets/kubernetes.io/serviceaccount");
    sandbox.write(&format!("{account}/token"), cluster.token(NAMESPACE, &text(&pod["serviceAccountName"])));
    sandbox.write(&format!("{account}/ca.crt"), cluster.pki.serving_ca.pem());
    sandbox.write(&format!("{account}/namespace"), NAMESPACE);
    if let Some(secret) = pod["volumes"][0]["secret"]["secretName"].as_str() {
        for (key, data) in get(cluster, "v1", "Secret", secret)["data"].as_object().expect("the Secret has data") {
            let file = format!("{name}{}/{key}", text(&container["volumeMounts"][0]["mountPath"]));
            sandbox.write(&file, BASE64_STANDARD.decode(text(data)).expect("base64"));
        }
    }
    for layer in &IMAGE.layers {
        cluster.run(&program("tar"), &["-xf"]).args(&[layer, &"-C".into(), &root]).ok();
    }
    cluster.run(&program("chmod"), &["-R", "a+rX"]).args(&[&root]).ok();

    let user = text(&IMAGE.config["User"]);
    assert_eq!(user, format!("{}:{}", pod["securityContext"]["runAsUser"], pod["securityContext"]["runAsGroup"]));
    let (uid, gid) = user.split_once(':').expect("a user and a group");
    let mut args = vec!["-i".into(), "KUBERNETES_SERVICE_HOST=127.0.0.1".into()];
    args.extend([
        format!("KUBERNETES_SERVICE_PORT={}", cluster.apiserver.port),
        program("unshare").display().to_string(),
    ]);
    args.push(format!("--root={}", root.display()));
    // Who is not root needs a user namespace for that.
    args.extend(match sandbox.folder().metadata().expect("the sandbox is there").uid() {
        0 => [format!("--setuid={uid}"), format!("--setgid={gid}")],
        _ => [format!("--map-user={uid}"), format!("--map-group={gid}")],
    });
    args.extend(
        [&IMAGE.config["Entrypoint"], &container["args"]]
            .iter()
            .flat_map(|list| list.as_array().expect("a list"))
            .map(text),
    );

    // The certificate is only for the Service's name, so the probe goes through kube-apiserver, which verifies it.
    let port = serde_json::from_value(container["ports"][0]["containerPort"].clone()).expect("a port");
    Process::new(sandbox, program("env"), args, port, (cluster.admin.clone(), "/apis/apps.example.io/v1alpha1"))
}

#[test]
fn the_server_runs_from_the_image_alone() {
    let process = PathBuf::from(format!("/proc/{}", crate::installation::SHARED.server.pid()));
    let root = process.join("root").read_link().expect("it runs");
    let maps = std::fs::read_to_string(process.join("maps")).expect("it runs");
    let files = Vec::from_iter(maps.lines().filter_map(|line| Some(&line[line.find('/')?..])));
    assert!(root.parent().is_some() && !files.is_empty());
    assert!(files.iter().all(|file| file.starts_with(&*root.to_string_lossy())), "{maps}");
    assert_ne!(process.metadata().expect("it runs").uid(), 0);
}

#[test]
fn the_dockerfile_makes_the_same_image() {
    let dockerfile = std::fs::read_to_string(repository().join("Dockerfile")).expect("it is there");
    let (build, image) = dockerfile.split_once("FROM scratch\n").expect("it has two stages");
    assert!(build.contains("hack/image-root.sh target/release/apps-apiserver /image\n"));
    let Value::Object(config) = &IMAGE.config else { panic!("the image has a config") };
    assert_eq!((config.len(), &config["ExposedPorts"]), (3, &json!({"8443/tcp": {}})));
    let (user, entrypoint) = (text(&config["User"]), &config["Entrypoint"]);
    assert_eq!(image, format!("COPY --from=build /image /\nUSER {user}\nEXPOSE 8443\nENTRYPOINT {entrypoint}\n"));
}
