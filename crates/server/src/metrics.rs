//! Prometheus metrics, under kube-apiserver's names where it has them.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use apps_machinery::{Subresource, Verb};
use prometheus_client::encoding::EncodeLabelSet;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::Server;
use crate::http::request::{Context, Target};

pub const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const SECONDS: [f64; 14] = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0];

/// No label holds a client's text, so that nobody can make more series than there are kinds.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, EncodeLabelSet)]
struct RequestLabels {
    verb: &'static str,
    group: String,
    version: String,
    resource: String,
    subresource: &'static str,
    scope: &'static str,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ResponseLabels {
    code: u16,
    #[prometheus(flatten)]
    request: RequestLabels,
}

pub struct Metrics {
    pub registry: Registry,
    pub rollout_updates: Counter,
    pub health_updates: Counter,
    pub terminated_watchers: Counter,
    pub leader: Gauge,
    requests: Family<ResponseLabels, Counter>,
    durations: Family<RequestLabels, Histogram>,
}

impl Metrics {
    pub fn new() -> Self {
        let (requests, rollout_updates) = (Family::default(), Counter::default());
        let durations = Family::new_with_constructor((|| Histogram::new(SECONDS)) as fn() -> Histogram);
        let mut registry = Registry::default();
        registry.register("apiserver_request", "Requests by verb, resource and response code", requests.clone());
        registry.register("apiserver_request_duration_seconds", "Time to the response's head", durations.clone());
        registry.register(
            "apps_rollout_updates",
            "Releases that this replica gave new settings",
            rollout_updates.clone(),
        );
        let (terminated_watchers, help) = (Counter::default(), "Watchers that were dropped for not reading");
        registry.register("apiserver_terminated_watchers", help, terminated_watchers.clone());
        let leader = Gauge::default();
        registry.register("apps_leader", "Whether this replica does the background work", leader.clone());
        let (health_updates, help) = (Counter::default(), "Summaries of health that this replica wrote on releases");
        registry.register("apps_health_updates", help, health_updates.clone());
        Self { registry, leader, health_updates, rollout_updates, terminated_watchers, requests, durations }
    }

    pub fn request(&self, server: &Server, context: &Context, code: u16, elapsed: Duration) {
        let request = request_labels(server, context);
        self.durations.get_or_create(&request).observe(elapsed.as_secs_f64());
        self.requests.get_or_create(&ResponseLabels { code, request }).inc();
    }

    pub fn encode(&self, server: &Server) -> String {
        use prometheus_client::encoding::text::{encode_eof, encode_registry};
        let mut text = String::new();
        encode_registry(&mut text, &self.registry)
            .and_then(|()| encode_registry(&mut text, &gauges(server)))
            .and_then(|()| encode_eof(&mut text))
            .expect("writing to a string cannot fail");
        text
    }
}

fn request_labels(server: &Server, context: &Context) -> RequestLabels {
    let target = match &*context.target {
        Target::Resource(target) => target,
        Target::Path(path) => {
            let known = ["/apis", "/openapi/v2", "/openapi/v3", "/metrics", "/livez", "/readyz", "/healthz"];
            let subresource = known.into_iter().find(|known| path.starts_with(known)).unwrap_or_default();
            return RequestLabels { verb: "GET", subresource, ..RequestLabels::default() };
        }
    };
    let verb = match target.verb {
        Verb::Get => "GET",
        Verb::List => "LIST",
        Verb::Watch => "WATCH",
        Verb::Create => "POST",
        Verb::Update => "PUT",
        Verb::Patch if context.header("content-type").is_some_and(|media| media.contains("apply-patch")) => "APPLY",
        Verb::Patch => "PATCH",
        Verb::Delete | Verb::DeleteCollection => "DELETE",
    };
    let Some(kind) = server.definitions.catalog().kind(&target.plural).cloned() else {
        return RequestLabels { verb, ..RequestLabels::default() };
    };
    RequestLabels {
        verb,
        group: kind.resource.group.clone(),
        version: kind.resource.version.clone(),
        resource: kind.resource.plural.clone(),
        subresource: Subresource::named(&target.subresource).map_or("", |known| known.describe().name),
        scope: match (target.name.is_empty() && target.verb != Verb::Create, target.namespace.is_empty()) {
            (false, _) => "resource",
            (true, false) => "namespace",
            (true, true) => "cluster",
        },
    }
}

/// What is read off the server at each scrape.
fn gauges(server: &Server) -> Registry {
    let mut registry = Registry::default();
    let mut single = |name: &str, help: &str, value: f64| {
        let gauge = Gauge::<f64, AtomicU64>::default();
        gauge.set(value);
        registry.register(name, help, gauge);
    };
    single("apiserver_current_inflight_requests", "Requests being served", server.limits.requests_in_flight() as f64);
    single("apiserver_longrunning_requests", "Open watches", server.limits.watches_in_flight() as f64);
    single("apiserver_watch_cache_resource_version", "The revision of the cache", server.store.cache.revision() as f64);
    single(
        "apps_cache_lag_seconds",
        "How long a write has been missing from the cache",
        server.store.cache.lag().as_secs_f64(),
    );

    let [objects, definitions] = [(); 2].map(|()| Family::<[(&str, String); 1], Gauge>::default());
    for established in [true, false] {
        definitions.get_or_create(&[("established", established.to_string())]).set(0);
    }
    for entry in &server.definitions.catalog().entries {
        definitions.get_or_create(&[("established", entry.problem.is_none().to_string())]).inc();
        if let Some(kind) = &entry.kind {
            let count = server.store.cache.latest(&kind.resource.kind).1.len();
            objects.get_or_create(&[("resource", kind.resource.qualified_plural())]).set(count as i64);
        }
    }
    registry.register("apiserver_storage_objects", "Objects by resource", objects);
    registry.register("apps_definitions", "ApplicationDefinitions by whether they are served as written", definitions);
    registry
}
