//! Who is asking: the front proxy's word, a client certificate, or a bearer token.

use std::collections::BTreeMap;
use std::sync::Arc;

use apps_client::{Mirror, Source};
use apps_machinery::ApiError;
use arc_swap::ArcSwapOption;
use http::HeaderMap;
use http::header::AUTHORIZATION;
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::core::v1::ConfigMap;
use serde::Deserialize;

use super::Reviewer;
use super::trust::{Peer, Trust};
use crate::Server;

const AUTHENTICATED: &str = "system:authenticated";

pub struct Authenticator {
    trust: ArcSwapOption<Trust>,
    tokens: Reviewer<TokenReview, Option<UserInfo>>,
}

impl Authenticator {
    pub fn new(client: kube::Client) -> Self {
        Self { trust: ArcSwapOption::empty(), tokens: Reviewer::new(client) }
    }

    pub fn is_loaded(&self) -> bool {
        self.trust.load().is_some()
    }

    pub async fn authenticate(&self, peer: &Peer, headers: &HeaderMap) -> Result<UserInfo, ApiError> {
        let certified = self.trust.load().as_ref().and_then(|trust| peer.user(trust, headers));
        let mut user = match certified {
            Some(user) => user,
            None => self.bearer(headers).await?.ok_or_else(ApiError::unauthorized)?,
        };
        let groups = user.groups.get_or_insert_default();
        let anonymous = user.username.as_deref() == Some("system:anonymous");
        if !anonymous && !groups.iter().any(|group| group == AUTHENTICATED || group == "system:unauthenticated") {
            groups.push(AUTHENTICATED.to_owned());
        }
        Ok(user)
    }

    async fn bearer(&self, headers: &HeaderMap) -> Result<Option<UserInfo>, ApiError> {
        let credentials = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.trim().split_once(' '));
        let Some((_, token)) = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(None);
        };
        let spec = TokenReviewSpec { token: Some(token.to_owned()), audiences: None };
        let user = |review: TokenReview| review.status.filter(|status| status.authenticated == Some(true))?.user;
        self.tokens.review(&TokenReview { spec, ..TokenReview::default() }, user).await
    }

    fn trust(&self, data: &BTreeMap<String, String>) {
        let trust = Trust::new(data);
        if !trust.has_front_proxy() {
            tracing::warn!(
                "the cluster publishes no usable front-proxy CA, so requests through kube-apiserver get 401"
            );
        }
        self.trust.store(Some(Arc::new(trust)));
    }
}

/// Keeps the authenticator on the CAs that the cluster publishes.
pub async fn follow_trust(server: Arc<Server>) {
    let source = Source {
        namespace: Some("kube-system".into()),
        name: Some("extension-apiserver-authentication".into()),
        ..Source::all("v1", "ConfigMap")
    };
    let mut mirror = Mirror::start(&server.client, source, |object| ConfigMap::deserialize(object).ok()?.data);
    while mirror.state.changed().await.is_ok() {
        if mirror.is_loaded() {
            server.authenticator.trust(&mirror.list("kube-system").pop().unwrap_or_default());
        }
    }
}
