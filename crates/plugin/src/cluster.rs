//! Reading from the cluster that kubectl would use.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use apps_client::HostError;
use kube::config::{AuthInfo, KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{TIMEOUT, block_on};

const PAGE: &str = "500";

/// kubectl's flags for choosing a cluster.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct Connection {
    /// The kubeconfig, in place of $KUBECONFIG and ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<PathBuf>,
    /// The context of the kubeconfig
    #[arg(long, global = true, value_name = "NAME")]
    context: Option<String>,
    /// The cluster of the kubeconfig, in place of the context's
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
    /// The user of the kubeconfig, in place of the context's
    #[arg(long, global = true, value_name = "NAME")]
    user: Option<String>,
    /// The address of kube-apiserver, in place of the cluster's
    #[arg(short, long, global = true, value_name = "URL", hide_short_help = true)]
    server: Option<http::Uri>,
    /// A bearer token, in place of the user's credentials
    #[arg(long, global = true, value_name = "TOKEN", hide_short_help = true)]
    token: Option<String>,
    /// A user to impersonate
    #[arg(long = "as", global = true, value_name = "NAME")]
    as_user: Option<String>,
    /// A group to impersonate; can be repeated
    #[arg(long, global = true, value_name = "NAME")]
    as_group: Vec<String>,
    /// Do not check kube-apiserver's certificate
    #[arg(long, global = true, hide_short_help = true)]
    insecure_skip_tls_verify: bool,
    /// How long kube-apiserver may stay silent; 0 for no limit [default: 60s, and no limit while following]
    #[arg(long, global = true, value_name = "DURATION", value_parser = crate::duration)]
    request_timeout: Option<Duration>,
}

impl Connection {
    /// Loads the kubeconfig. Nothing is sent yet.
    pub fn open(&self) -> Result<Cluster> {
        self.open_with(TIMEOUT)
    }

    /// Likewise, for a stream that may stay silent for good.
    pub fn open_to_follow(&self) -> Result<Cluster> {
        self.open_with(Duration::ZERO)
    }

    fn open_with(&self, timeout: Duration) -> Result<Cluster> {
        let connect = async {
            let mut config = self.load().await?;
            config.read_timeout = Some(self.request_timeout.unwrap_or(timeout)).filter(|limit| !limit.is_zero());
            config.cluster_url = self.server.clone().unwrap_or(config.cluster_url);
            config.accept_invalid_certs |= self.insecure_skip_tls_verify;
            if let Some(token) = &self.token {
                config.auth_info = AuthInfo { token: Some(token.as_str().into()), ..AuthInfo::default() };
            }
            anyhow::ensure!(self.as_user.is_some() || self.as_group.is_empty(), "--as-group needs --as");
            if self.as_user.is_some() {
                config.auth_info.impersonate = self.as_user.clone();
                config.auth_info.impersonate_groups = Some(self.as_group.clone());
            }
            anyhow::Ok(Cluster { url: config.cluster_url.to_string(), client: Client::try_from(config)? })
        };
        // kube's errors repeat their causes in their own text.
        block_on(connect).map_err(|error| anyhow!("cannot load the kubeconfig: {error}"))
    }

    async fn load(&self) -> Result<Config> {
        let (context, cluster, user) = (self.context.clone(), self.cluster.clone(), self.user.clone());
        let options = KubeConfigOptions { context, cluster, user };
        Ok(match (&self.kubeconfig, &self.context) {
            (Some(file), _) => Config::from_custom_kubeconfig(Kubeconfig::read_from(file)?, &options).await?,
            (None, Some(_)) => Config::from_kubeconfig(&options).await?,
            // Falls back to the pod's account, as kubectl does, but a broken kubeconfig is the better error.
            (None, None) => match Config::from_kubeconfig(&options).await {
                Ok(config) => config,
                Err(error) => Config::incluster().map_err(|_| error)?,
            },
        })
    }
}

/// A connection to kube-apiserver.
pub struct Cluster {
    /// Its address, for messages.
    pub url: String,
    /// For what the methods here do not cover.
    pub client: Client,
}

impl Cluster {
    /// The namespace of the kubeconfig's context.
    pub fn namespace(&self) -> &str {
        self.client.default_namespace()
    }

    /// What is at a path, or nothing for a 404. Each segment is escaped, so it may be a user's text.
    pub fn get<T: DeserializeOwned>(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<Option<T>> {
        let mut url = url::Url::parse("https://cluster").expect("it is a URL");
        url.path_segments_mut().expect("it has a path").extend(segments);
        url.query_pairs_mut().extend_pairs(query);
        let request = http::Request::get(&url[url::Position::BeforePath..]).body(Vec::new())?;
        match block_on(self.client.request_text(request)) {
            Ok(text) => serde_json::from_str(&text).with_context(|| format!("cannot understand {}", url.path())),
            Err(kube::Error::Api(status)) if status.code == 404 => Ok(None),
            Err(kube::Error::Api(status)) => anyhow::bail!("the cluster refused: {}", status.message),
            Err(error) => anyhow::bail!("cannot reach {}: {}", self.url, anyhow::Error::new(error).root_cause()),
        }
    }

    /// Visits every item of a collection, a page at a time. False when there is no such collection.
    pub fn list<T: DeserializeOwned + Send>(
        &self,
        segments: &[&str],
        selector: &str,
        mut visit: impl FnMut(T),
    ) -> Result<bool> {
        #[derive(Deserialize)]
        struct Page<T> {
            metadata: k8s_openapi::apimachinery::pkg::apis::meta::v1::ListMeta,
            items: Vec<T>,
        }
        let fetch = |token: &str| {
            self.get::<Page<T>>(segments, &[("labelSelector", selector), ("limit", PAGE), ("continue", token)])
        };
        let mut fetched = fetch("")?;
        while let Some(Page { metadata, items }) = fetched {
            let Some(token) = metadata.continue_.filter(|token| !token.is_empty()) else {
                items.into_iter().for_each(visit);
                return Ok(true);
            };
            // The cluster prepares the next page meanwhile.
            fetched = std::thread::scope(|scope| {
                let next = scope.spawn(|| fetch(&token));
                items.into_iter().for_each(&mut visit);
                next.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })?;
        }
        Ok(false)
    }
}

/// A failed request, for the user.
pub fn explain(cluster: &Cluster, error: &HostError) -> anyhow::Error {
    match error {
        HostError::Refused(_) => anyhow!(error.detail()),
        HostError::Failed(cause) => anyhow!("cannot reach {}: {}", cluster.url, cause.root_cause()),
        HostError::Timeout => anyhow!("{} did not answer in time", cluster.url),
    }
}
