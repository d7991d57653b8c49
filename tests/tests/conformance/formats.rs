//! YAML, Tables, partial metadata and compression.

use serde_json::{Value, json};

use crate::side::{APPLY_PATCH, JSON, Side, YAML, scenario, version};

fn accept(kind: &str) -> String {
    format!("application/json;as={kind};g=meta.k8s.io;v=v1")
}

#[test]
fn yaml_is_read_as_kubernetes_reads_it() {
    let extra = r#"
    scalars: [yes, Off, n, yEs, 'on', 0644, 08, 0o17, 0x1F, -0b11, 1_000, 1e3, .5, 1., 1:30, 2024-01-01, ~, !!str 1, !!binary aGk=]
    large: [9007199254740992, -1000000000000000000, 1.5e300]
    keys: {on: 1, 0x10: 2, 1.5: 3}
    base: &base {a: 1, b: 1}
    merged: {<<: *base, c: 2}
    text: |
      one
      two
    folded: >-
      one
      two
    escapes: "\t\u00e9\x41""#;
    scenario(|side| {
        let document = |side: &Side, name: &str| {
            format!(
                "apiVersion: {}\nkind: Widget\nmetadata: {{name: {name}}}\nspec:\n  extra:{extra}\n",
                side.kind.api_version()
            )
        };
        let posted = side.send("POST", "", YAML, document(side, "a")).expect(201);
        let saved_on_windows = format!("\u{feff}{}", document(side, "b").replace('\n', "\r\n"));
        let applied = side.send("PATCH", "/b?fieldManager=m", APPLY_PATCH, saved_on_windows).expect(201);
        assert_eq!(posted["spec"], applied["spec"]);

        // What we write must mean the same to a YAML 1.1 reader.
        let tricky = json!(["yes", "n", "0644", "1_000", "1e3", "~", "", "0x1F", "a: b", " x", "l1\nl2\n", 1.5e300, {"on": "<<", "<<": {}}]);
        let live = side.merge("/a", json!({"spec": {"extra": {"tricky": tricky}}})).ok();
        let written = side.client.request("GET", &side.path("/a")).header("Accept", YAML).send().text();
        assert_eq!(side.send("PUT", "/a?dryRun=All", YAML, written.replace(" <<:", " \"<<\":")).ok(), live);
    });
}

#[test]
fn media_types_are_negotiated() {
    scenario(|side| {
        side.create("a", json!({}), json!({}));
        let headers = [
            YAML,
            "*/*",
            "application/*",
            "application/vnd.kubernetes.protobuf, application/json",
            "application/json;q=0.5, application/yaml",
        ];
        for header in headers {
            assert_eq!((side.get_as("/a", header).code, side.get_as("", header).code), (200, 200));
        }
        side.get_as("/missing", YAML);
        for header in ["text/html", "application/json;as=Other;g=meta.k8s.io;v=v1"] {
            side.reworded().get_as("/a", header).expect(406);
        }
        side.reworded().send("POST", "", "text/plain", "text").expect(415);
        side.send("POST", "", "application/json; charset=utf-8", side.object("b", json!({}))).expect(201);
    });
}

#[test]
fn metadata_can_be_read_alone() {
    scenario(|side| {
        let (one, many) = (accept("PartialObjectMetadata"), accept("PartialObjectMetadataList"));
        let created = side.create("a", json!({"labels": {"k": "v"}}), json!({}));
        assert_eq!(side.get_as("/a", &one).ok()["kind"], "PartialObjectMetadata");
        assert_eq!(side.get_as("", &many).ok()["items"][0]["kind"], "PartialObjectMetadata");
        side.get_as("", &many.replace("v=v1", "v=v1beta1")).ok();
        side.reworded().get_as("", &one).expect(406);

        side.get_as("/missing", &one).expect(404);

        let patch = side.client.request("PATCH", &side.path("/a")).header("Accept", &one);
        side.record("a patch", patch.body("application/merge-patch+json", r#"{"spec": {"replicas": 2}}"#)).ok();
        let path = side.path(&format!("?watch=true&resourceVersion={}", version(&created)));
        let watch = side.client.request("GET", &path).header("Accept", &one).try_watch();
        assert_eq!(side.changes(&mut watch.expect("a reply").expect("a watch"), 1), ["MODIFIED a"]);
        side.record("a delete", side.client.request("DELETE", &side.path("/a")).header("Accept", &one)).ok();
    });
}

/// A Table with only the columns that the two sides share, and without the prose about the name.
fn shared_columns(mut table: Value) -> Value {
    let shared = ["Name", "Replicas", "Web", "Tags", "Ratio", "Backup"];
    let columns = table["columnDefinitions"].as_array().cloned().unwrap_or_default();
    let kept: Vec<_> =
        (0..columns.len()).filter(|index| shared.iter().any(|name| columns[*index]["name"] == *name)).collect();
    assert_eq!(kept.len(), shared.len(), "{table}");
    let keep = |list: &mut Value| *list = kept.iter().map(|index| list[index].take()).collect();
    keep(&mut table["columnDefinitions"]);
    table["columnDefinitions"][0]["description"] = Value::Null;
    table["rows"].as_array_mut().into_iter().flatten().for_each(|row| keep(&mut row["cells"]));
    table
}

#[test]
fn tables_have_the_printer_columns() {
    scenario(|side| {
        let table = accept("Table");
        let read = |side: &mut Side, path: &str| {
            let reply = side.client.request("GET", &side.path(path)).header("Accept", &table).send();
            let table = shared_columns(reply.ok());
            side.note(path, table.clone());
            table
        };
        read(side, "");
        let ports = json!([{"port": 443}, {"port": 80, "name": "http"}]);
        side.create("a", json!({}), json!({"ports": ports, "tags": ["x", "y"], "ratio": 0.5, "backup": {}}));
        side.create("b", json!({}), json!({}));
        assert_eq!(read(side, "/a")["rows"][0]["cells"], json!(["a", 1, "http", r#"["x","y"]"#, 0.5, false]));
        for query in ["", "?includeObject=None", "?includeObject=Object", "?limit=1"] {
            read(side, query);
        }
        side.get_as("?includeObject=Some", &table).expect(400);

        let watch =
            side.client.request("GET", &side.path("?watch=true&labelSelector=k")).header("Accept", &table).try_watch();
        let mut watch = watch.expect("a reply").expect("a watch");
        let [first, second] = ["/a", "/b"].map(|path| {
            side.merge(path, json!({"metadata": {"labels": {"k": "v"}}})).ok();
            watch.change().object
        });
        side.note("the first event", shared_columns(first));
        side.note(
            "the columns of later events",
            json!([second.get("columnDefinitions"), second["rows"][0]["cells"][0]]),
        );
    });
}

#[test]
fn large_replies_are_compressed_on_request() {
    scenario(|side| {
        side.create("small", json!({}), json!({}));
        side.create("large", json!({}), json!({"note": "x".repeat(200_000)}));
        for (path, offer, expected) in [
            ("", "gzip", Some("gzip")),
            ("/large", "br, gzip", Some("gzip")),
            ("/small", "gzip", None),
            ("", "identity", None),
        ] {
            let reply = side
                .client
                .request("GET", &side.path(path))
                .header("Accept", JSON)
                .header("Accept-Encoding", offer)
                .send();
            assert_eq!(reply.header("Content-Encoding"), expected, "{path} {offer}");
            assert_eq!(reply.body.starts_with(&[0x1f, 0x8b]), expected.is_some());
        }
    });
}
