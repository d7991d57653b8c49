//! How an object is reached.

use serde_json::Value;

use crate::json::{cut, items, text};
use crate::resources::Item;

/// For each of the three lists.
const MAX_BYTES: usize = 640;
/// What an entry takes beside its text.
const ENTRY_BYTES: usize = 24;

/// Fills in the addresses, ports and hosts.
pub fn describe(item: &mut Item, group: &str, object: &Value) {
    let each = |list, field: &str| Vec::from_iter(items(object, list).iter().map(|it| text(it, field).to_owned()));
    let balanced = [each("/status/loadBalancer/ingress", "/ip"), each("/status/loadBalancer/ingress", "/hostname")];
    let one = |at| vec![text(object, at).to_owned()];
    let (addresses, ports, hosts) = match (group, item.kind.as_str()) {
        ("", "Service") => (
            [each("/spec/clusterIPs", ""), each("/spec/externalIPs", ""), balanced.concat(), one("/spec/externalName")]
                .concat(),
            items(object, "/spec/ports").iter().map(port).collect(),
            vec![format!("{}.{}.svc", item.name, item.namespace)],
        ),
        ("", "Pod") => (one("/status/podIP"), Vec::new(), Vec::new()),
        ("networking.k8s.io", "Ingress") => (balanced.concat(), Vec::new(), each("/spec/rules", "/host")),
        ("gateway.networking.k8s.io", "Gateway") => (
            each("/status/addresses", "/value"),
            items(object, "/spec/listeners").iter().map(port).collect(),
            each("/spec/listeners", "/hostname"),
        ),
        ("gateway.networking.k8s.io", _) => (Vec::new(), Vec::new(), each("/spec/hostnames", "")),
        ("route.openshift.io", "Route") => (Vec::new(), Vec::new(), one("/spec/host")),
        _ => return,
    };
    [item.addresses, item.ports, item.hosts] = [addresses, ports, hosts].map(|mut texts| {
        texts.retain(|text| !matches!(text.as_str(), "" | "None"));
        texts.dedup();
        let mut bytes = 0;
        let fits = |text: &String| {
            bytes += text.len() + ENTRY_BYTES;
            bytes <= MAX_BYTES
        };
        texts.iter().map(|text| cut(text, 253)).take_while(fits).collect()
    });
}

/// As kubectl shows it: `80/TCP`, or `80:30080/TCP` with a node port.
fn port(port: &Value) -> String {
    let on_node = port["nodePort"].as_i64().map(|number| format!(":{number}")).unwrap_or_default();
    format!("{}{on_node}/{}", port["port"], port["protocol"].as_str().unwrap_or("TCP"))
}
