//! The client certificates that the cluster trusts, as it publishes them for extension servers.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::HeaderMap;
use k8s_openapi::api::authentication::v1::UserInfo;
use parking_lot::Mutex;
use rustls::RootCertStore;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, UnixTime};
use rustls::server::WebPkiClientVerifier;
use rustls::server::danger::ClientCertVerifier;
use x509_parser::x509::AttributeTypeAndValue;

/// How long past its expiry a certificate can go on working on a connection that is already open.
const REVERIFY_AFTER: Duration = Duration::from_secs(10);

/// The contents of `kube-system/extension-apiserver-authentication`. What is missing or malformed trusts nobody.
#[derive(Default)]
pub struct Trust {
    client_ca: Option<Arc<dyn ClientCertVerifier>>,
    front_proxy: Option<FrontProxy>,
}

struct FrontProxy {
    ca: Arc<dyn ClientCertVerifier>,
    /// Empty allows every name, as in kube-apiserver.
    allowed_names: Vec<String>,
    username_headers: Vec<String>,
    uid_headers: Vec<String>,
    group_headers: Vec<String>,
    extra_prefixes: Vec<String>,
}

/// The other end of a connection.
pub struct Peer {
    chain: Vec<CertificateDer<'static>>,
    verified: Mutex<Option<Verified>>,
}

struct Verified {
    by: Arc<Trust>,
    at: Instant,
    identity: Identity,
}

/// What a certificate proves.
#[derive(Clone, Default)]
struct Identity {
    is_front_proxy: bool,
    user: Option<UserInfo>,
}

impl Peer {
    pub fn new(chain: Vec<CertificateDer<'static>>) -> Self {
        Self { chain, verified: Mutex::default() }
    }

    /// The user that the front proxy vouches for, or else the one that the certificate names.
    pub(super) fn user(&self, trust: &Arc<Trust>, headers: &HeaderMap) -> Option<UserInfo> {
        let identity = {
            let mut verified = self.verified.lock();
            verified.take_if(|verified| !Arc::ptr_eq(&verified.by, trust) || verified.at.elapsed() > REVERIFY_AFTER);
            let verify = || Verified {
                by: trust.clone(),
                at: Instant::now(),
                identity: trust.identify(&self.chain).unwrap_or_default(),
            };
            verified.get_or_insert_with(verify).identity.clone()
        };
        let front_proxy = trust.front_proxy.as_ref().filter(|_| identity.is_front_proxy);
        front_proxy.and_then(|proxy| proxy.user(headers)).or(identity.user)
    }
}

impl Trust {
    pub(super) fn new(data: &BTreeMap<String, String>) -> Self {
        let list = |key: &str| match data.get(key).filter(|text| !text.is_empty()) {
            Some(text) => serde_json::from_str::<Option<Vec<String>>>(text).ok().map(Option::unwrap_or_default),
            None => Some(Vec::new()),
        };
        let front_proxy = || {
            Some(FrontProxy {
                ca: verifier(data.get("requestheader-client-ca-file")?)?,
                allowed_names: list("requestheader-allowed-names")?,
                username_headers: list("requestheader-username-headers")?,
                uid_headers: list("requestheader-uid-headers")?,
                group_headers: list("requestheader-group-headers")?,
                extra_prefixes: list("requestheader-extra-headers-prefix")?
                    .iter()
                    .map(|text| text.to_lowercase())
                    .collect(),
            })
        };
        Self { client_ca: data.get("client-ca-file").and_then(|pem| verifier(pem)), front_proxy: front_proxy() }
    }

    pub(super) fn has_front_proxy(&self) -> bool {
        self.front_proxy.is_some()
    }

    fn identify(&self, chain: &[CertificateDer<'_>]) -> Option<Identity> {
        let (leaf, intermediates) = chain.split_first()?;
        let signed_by =
            |ca: &Arc<dyn ClientCertVerifier>| ca.verify_client_cert(leaf, intermediates, UnixTime::now()).is_ok();
        let (_, certificate) = x509_parser::parse_x509_certificate(leaf).ok()?;
        let text = |attribute: &AttributeTypeAndValue<'_>| attribute.as_str().ok().map(str::to_owned);
        let name = certificate.subject().iter_common_name().last().and_then(text).unwrap_or_default();

        let is_front_proxy = self.front_proxy.as_ref().is_some_and(|proxy| {
            (proxy.allowed_names.is_empty() || proxy.allowed_names.contains(&name)) && signed_by(&proxy.ca)
        });
        let user = (!name.is_empty() && self.client_ca.as_ref().is_some_and(signed_by)).then(|| UserInfo {
            username: Some(name),
            groups: Some(certificate.subject().iter_organization().filter_map(text).collect()),
            ..UserInfo::default()
        });
        Some(Identity { is_front_proxy, user })
    }
}

fn verifier(pem: &str) -> Option<Arc<dyn ClientCertVerifier>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem.as_bytes()).flatten());
    WebPkiClientVerifier::builder_with_provider(roots.into(), crate::http::tls::provider().into()).build().ok()
}

impl FrontProxy {
    fn user(&self, headers: &HeaderMap) -> Option<UserInfo> {
        let text = |value: &http::HeaderValue| str::from_utf8(value.as_bytes()).ok().map(str::to_owned);
        let values = |names: &[String]| -> Option<Vec<String>> {
            names.iter().flat_map(|name| headers.get_all(name)).filter(|value| !value.is_empty()).map(text).collect()
        };
        let mut extra = BTreeMap::<String, Vec<String>>::new();
        for (name, value) in headers {
            if let Some(key) = self.extra_prefixes.iter().find_map(|prefix| name.as_str().strip_prefix(prefix)) {
                let key = percent_encoding::percent_decode_str(key).decode_utf8_lossy();
                extra.entry(key.into_owned()).or_default().push(text(value)?);
            }
        }
        Some(UserInfo {
            username: Some(values(&self.username_headers)?.into_iter().next()?),
            uid: values(&self.uid_headers)?.into_iter().next(),
            groups: Some(values(&self.group_headers)?),
            extra: (!extra.is_empty()).then_some(extra),
        })
    }
}
