//! The serving certificate and the TLS handshake.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use arc_swap::ArcSwap;
use rustls::client::danger::HandshakeSignatureValid;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;
use rustls::{DigitallySignedStruct, DistinguishedName, ServerConfig, SignatureScheme};
use tokio_rustls::TlsAcceptor;

use crate::config::read_text;

const RELOAD_EVERY: Duration = Duration::from_secs(2);

#[expect(deprecated, reason = "ring has no post-quantum key exchange, and is the one provider in the build")]
pub fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The serving certificate, as its files last held it.
#[derive(Debug)]
pub struct Certificate {
    chain_file: PathBuf,
    key_file: PathBuf,
    current: ArcSwap<CertifiedKey>,
}

impl Certificate {
    pub fn load(chain_file: &Path, key_file: &Path) -> anyhow::Result<Arc<Self>> {
        let current = ArcSwap::from_pointee(certified(read_chain(chain_file)?, key_file)?);
        Ok(Arc::new(Self { chain_file: chain_file.to_owned(), key_file: key_file.to_owned(), current }))
    }

    /// Polls, since the kubelet swaps a symbolic link above the files. A pair that is half written changes nothing.
    pub async fn keep_fresh(self: Arc<Self>) {
        let mut last_failure = None;
        loop {
            tokio::time::sleep(RELOAD_EVERY).await;
            let failure = self.reload().err().map(|error| format!("{error:#}"));
            if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
                tracing::warn!(error, "keeping the previous serving certificate");
            }
            last_failure = failure;
        }
    }

    fn reload(&self) -> anyhow::Result<()> {
        let chain = read_chain(&self.chain_file)?;
        if chain != self.current.load().cert {
            self.current.store(Arc::new(certified(chain, &self.key_file)?));
            tracing::info!("loaded a new serving certificate");
        }
        Ok(())
    }
}

fn read_chain(file: &Path) -> anyhow::Result<Vec<CertificateDer<'static>>> {
    read_text(file)
        .and_then(|text| Ok(CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>()?))
        .with_context(|| format!("cannot read the certificate {}", file.display()))
}

fn certified(chain: Vec<CertificateDer<'static>>, key_file: &Path) -> anyhow::Result<CertifiedKey> {
    let key = read_text(key_file)
        .and_then(|text| Ok(PrivateKeyDer::from_pem_slice(text.as_bytes())?))
        .with_context(|| format!("cannot read the private key {}", key_file.display()))?;
    CertifiedKey::from_der(chain, key, &provider())
        .with_context(|| format!("the private key {} and the certificate are no pair", key_file.display()))
}

impl ResolvesServerCert for Certificate {
    fn resolve(&self, _: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        Some(self.current.load_full())
    }
}

/// Accepts HTTP/2 and HTTP/1.1, with or without a client certificate.
pub fn acceptor(certificate: Arc<Certificate>) -> anyhow::Result<TlsAcceptor> {
    let provider = provider();
    let verifier = Arc::new(ProofOfKey(provider.signature_verification_algorithms));
    let mut config = ServerConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(verifier)
        .with_cert_resolver(certificate);
    config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

/// Checks only that the client holds the key of its certificate. Whether the certificate is trusted is decided for
/// each request, so that a CA that was rotated out stops working on open connections too.
#[derive(Debug)]
struct ProofOfKey(WebPkiSupportedAlgorithms);

impl ClientCertVerifier for ProofOfKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.0)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.0)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.0.supported_schemes()
    }
}
