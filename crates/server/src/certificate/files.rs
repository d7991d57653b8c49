//! A certificate that someone else keeps in two files.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rustls::sign::CertifiedKey;

use super::{Certificate, certified};
use crate::config::read_text;

const RELOAD_EVERY: Duration = Duration::from_secs(2);

pub struct Files {
    pub chain: PathBuf,
    pub key: PathBuf,
}

impl Files {
    pub fn read(&self) -> anyhow::Result<CertifiedKey> {
        self.with_key(&self.read_chain()?)
    }

    fn read_chain(&self) -> anyhow::Result<String> {
        read_text(&self.chain).with_context(|| format!("cannot read the certificate {}", self.chain.display()))
    }

    fn with_key(&self, chain: &str) -> anyhow::Result<CertifiedKey> {
        let (chain_file, key_file) = (self.chain.display(), self.key.display());
        let key = read_text(&self.key).with_context(|| format!("cannot read the private key {key_file}"))?;
        certified(chain, &key).with_context(|| format!("cannot use {chain_file} and {key_file}"))
    }

    /// Reads the key only for another chain than the one that is `loaded`.
    fn reload(&self, certificate: &Certificate, loaded: &mut Option<String>) -> anyhow::Result<()> {
        let chain = self.read_chain()?;
        if loaded.as_ref() != Some(&chain) {
            certificate.replace(self.with_key(&chain)?);
            *loaded = Some(chain);
        }
        Ok(())
    }

    /// Polls, since the kubelet swaps a symbolic link above the files. A pair that is half written changes nothing.
    pub async fn follow(self, certificate: Arc<Certificate>) {
        let (mut loaded, mut last_failure) = (None, None);
        loop {
            tokio::time::sleep(RELOAD_EVERY).await;
            let failure = self.reload(&certificate, &mut loaded).err().map(|error| format!("{error:#}"));
            if let Some(error) = failure.as_ref().filter(|_| failure != last_failure) {
                tracing::warn!(error, "keeping the previous serving certificate");
            }
            last_failure = failure;
        }
    }
}
