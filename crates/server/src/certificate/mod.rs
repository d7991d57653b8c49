//! The serving certificate: from files, or of the server's own making.

mod files;
mod generated;
mod keeper;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anyhow::Context;
use arc_swap::ArcSwap;
use futures::FutureExt;
use futures::future::BoxFuture;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use crate::Config;
use crate::host::Installation;
use crate::http::tls::provider;

#[derive(Debug)]
pub struct Certificate {
    current: ArcSwap<CertifiedKey>,
    /// False while it is a stand-in, which only the kubelet's probes accept.
    is_loaded: AtomicBool,
}

impl Certificate {
    /// The certificate that the flags ask for, and the task that keeps it current.
    pub fn start(
        config: &Config,
        client: &kube::Client,
        installation: &Arc<Installation>,
    ) -> anyhow::Result<(Arc<Self>, BoxFuture<'static, ()>)> {
        let new = |key, is_loaded| Arc::new(Self { current: ArcSwap::from_pointee(key), is_loaded });
        if let Some((chain, key)) = config.tls_cert_file.clone().zip(config.tls_private_key_file.clone()) {
            let files = files::Files { chain, key };
            let certificate = new(files.read()?, true.into());
            return Ok((certificate.clone(), files.follow(certificate).boxed()));
        }
        let service = config.generate_certificate_for.as_deref().context("no certificate was given")?;
        let keeper = keeper::Keeper::new(client, installation, service);
        let certificate = new(keeper.generate()?.certified()?, false.into());
        Ok((certificate.clone(), keeper.follow(certificate).boxed()))
    }

    pub fn is_loaded(&self) -> bool {
        self.is_loaded.load(Relaxed)
    }

    fn replace(&self, key: CertifiedKey) {
        if key.cert != self.current.load().cert {
            self.current.store(Arc::new(key));
            tracing::info!("loaded a new serving certificate");
        }
        self.is_loaded.store(true, Relaxed);
    }
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.load_full())
    }
}

/// From a chain and its key in PEM.
fn certified(chain: &str, key: &str) -> anyhow::Result<CertifiedKey> {
    let chain = CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<_, _>>();
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).context("the private key is not in PEM")?;
    CertifiedKey::from_der(chain.context("the certificate is not in PEM")?, key, &provider())
        .context("the private key and the certificate are no pair")
}
