//! `apps-apiserver`: serves Helm charts as Kubernetes kinds.

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> anyhow::Result<()> {
    let config = apps_apiserver::Config::parse();
    let filter = tracing_subscriber::EnvFilter::try_new(&config.log_level)?;
    tracing_subscriber::fmt().json().flatten_event(true).with_env_filter(filter).with_writer(std::io::stderr).init();
    // A panic's message can quote a tenant's values.
    std::panic::set_hook(Box::new(|panic| tracing::error!(at = panic.location().map(ToString::to_string), "panicked")));
    let runtime = apps_apiserver::runtime()?;
    let outcome = runtime.block_on(apps_apiserver::run(config));
    runtime.shutdown_background();
    outcome
}
