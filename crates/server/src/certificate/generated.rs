//! A certificate with an authority of its own, and what kube-apiserver should trust for it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::ByteString;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, PKCS_ECDSA_P256_SHA256,
};
use rustls::sign::CertifiedKey;
use x509_parser::extensions::GeneralName;

const LIFETIME: SignedDuration = SignedDuration::from_hours(10 * 365 * 24);
const RENEW_BEFORE: SignedDuration = SignedDuration::from_hours(365 * 24);
/// For a kube-apiserver whose clock is behind.
const BACKDATED: SignedDuration = SignedDuration::from_hours(24);
const KEYS: [&str; 3] = ["ca.crt", "tls.crt", "tls.key"];

/// All in PEM. The authority's key is not kept, so it signs nothing else.
pub struct Generated {
    authority: String,
    chain: String,
    key: String,
}

impl Generated {
    pub fn new(host: &str, now: Timestamp) -> anyhow::Result<Self> {
        let params = |hosts: Vec<String>, name: &str| {
            let mut params = CertificateParams::new(hosts)?;
            params.distinguished_name.push(DnType::CommonName, name);
            params.not_before = std::time::SystemTime::from(now - BACKDATED).into();
            params.not_after = std::time::SystemTime::from(now + LIFETIME).into();
            anyhow::Ok(params)
        };
        let new_key = || KeyPair::generate_for(&PKCS_ECDSA_P256_SHA256);
        let mut authority = params(Vec::new(), &format!("apps-apiserver-ca-{}", now.as_second()))?;
        (authority.is_ca, authority.key_usages) =
            (IsCa::Ca(BasicConstraints::Constrained(0)), vec![KeyUsagePurpose::KeyCertSign]);
        let authority = CertifiedIssuer::self_signed(authority, new_key()?)?;

        let (mut serving, key) = (params(vec![host.to_owned()], "apps-apiserver")?, new_key()?);
        serving.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let chain = serving.signed_by(&key, &authority)?.pem();
        Ok(Self { authority: authority.pem(), chain, key: key.serialize_pem() })
    }

    /// From a Secret's data. None if it is damaged, for another host, or due for renewal.
    pub fn read(data: &BTreeMap<String, ByteString>, host: &str, now: Timestamp) -> Option<Self> {
        let [authority, chain, key] = KEYS.map(|key| String::from_utf8(data.get(key)?.0.clone()).ok());
        let (authority, chain, key) = (authority?, chain?, key?);
        let certified = super::certified(&chain, &key).ok()?;
        let (_, leaf) = x509_parser::parse_x509_certificate(certified.cert.first()?).ok()?;
        let (_, issuer) = x509_parser::pem::parse_x509_pem(authority.as_bytes()).ok()?;
        let is_usable =
            leaf.subject_alternative_name().ok()??.value.general_names.contains(&GeneralName::DNSName(host))
                && issuer.parse_x509().ok()?.subject() == leaf.issuer()
                && (now + RENEW_BEFORE).as_second() < leaf.validity.not_after.timestamp();
        is_usable.then_some(Self { authority, chain, key })
    }

    /// For a Secret.
    pub fn data(&self) -> BTreeMap<String, ByteString> {
        let texts = [&self.authority, &self.chain, &self.key].map(|text| ByteString(text.clone().into()));
        KEYS.map(str::to_owned).into_iter().zip(texts).collect()
    }

    pub fn certified(&self) -> anyhow::Result<CertifiedKey> {
        super::certified(&self.chain, &self.key)
    }

    /// The APIService's `caBundle`, unless `present` will do. Earlier authorities stay, since there is no telling when the last
    /// pod with their certificate goes.
    pub fn bundle(&self, present: &str) -> Option<String> {
        (!present.contains(&self.authority)).then(|| format!("{}{present}", self.authority))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOST: &str = "a.b.svc";

    #[test]
    fn a_stored_certificate_is_used_unless_it_is_damaged_foreign_or_old() {
        let now = Timestamp::now();
        let (data, other) = (Generated::new(HOST, now).unwrap().data(), Generated::new(HOST, now - BACKDATED).unwrap());
        assert!(Generated::read(&data, HOST, now + LIFETIME / 2).is_some());
        assert!(Generated::read(&data, "other.b.svc", now).is_none());
        assert!(Generated::read(&data, HOST, now + LIFETIME - RENEW_BEFORE).is_none());
        for key in KEYS {
            for damaged in [ByteString::default(), other.data()[key].clone()] {
                let mut data = data.clone();
                data.insert(key.to_owned(), damaged);
                assert!(Generated::read(&data, HOST, now).is_none(), "{key}");
            }
        }
    }
}
