//! The certificate authorities of a local cluster.

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};

use crate::Sandbox;

/// A certificate and its key, in PEM.
#[derive(Clone, Debug)]
pub struct Identity {
    /// The certificate.
    pub cert: String,
    /// The private key.
    pub key: String,
}

impl Identity {
    /// Writes `<name>.crt` and `<name>.key`, and returns their paths.
    pub fn write(&self, sandbox: &Sandbox, name: &str) -> (String, String) {
        (sandbox.write(&format!("{name}.crt"), &self.cert), sandbox.write(&format!("{name}.key"), &self.key))
    }
}

/// A self-signed certificate authority.
pub struct Authority(CertifiedIssuer<'static, KeyPair>);

impl Authority {
    /// A new authority with this common name.
    pub fn new(name: &str) -> Self {
        let mut params = subject(name, &[]);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::DigitalSignature];
        Self(CertifiedIssuer::self_signed(params, new_key()).expect("the parameters are valid"))
    }

    /// Its certificate, in PEM.
    pub fn pem(&self) -> String {
        self.0.pem()
    }

    /// A client certificate for a user, who may be in one group.
    pub fn client(&self, user: &str, group: Option<&str>) -> Identity {
        let mut params = subject(user, &[]);
        if let Some(group) = group {
            params.distinguished_name.push(DnType::OrganizationName, group);
        }
        self.issue(params, ExtendedKeyUsagePurpose::ClientAuth)
    }

    /// A serving certificate for loopback and these names.
    pub fn server(&self, names: &[&str]) -> Identity {
        let names = [&["localhost", "127.0.0.1"], names].concat();
        self.issue(subject("localhost", &names), ExtendedKeyUsagePurpose::ServerAuth)
    }

    fn issue(&self, mut params: CertificateParams, usage: ExtendedKeyUsagePurpose) -> Identity {
        params.extended_key_usages = vec![usage];
        let key = new_key();
        let cert = params.signed_by(&key, &self.0).expect("the parameters are valid");
        Identity { cert: cert.pem(), key: key.serialize_pem() }
    }
}

fn subject(common_name: &str, hosts: &[&str]) -> CertificateParams {
    let hosts: Vec<_> = hosts.iter().map(ToString::to_string).collect();
    let mut params = CertificateParams::new(hosts).expect("host names are ASCII");
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, common_name);
    params
}

pub(crate) fn new_key() -> KeyPair {
    // kube-apiserver checks a client's certificate at every request, and rcgen's default of P-384 would be a third of a get.
    KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).expect("the system has randomness")
}

/// Every authority of a cluster.
pub struct Pki {
    /// Signs the serving certificates of kube-apiserver and the replicas.
    pub serving_ca: Authority,
    /// Signs users' certificates. kube-apiserver reads it from `client-ca.crt` in the sandbox, and reloads it.
    pub client_ca: Authority,
    /// Signs the front proxy's certificate. Likewise in `front-proxy-ca.crt`.
    pub front_proxy_ca: Authority,
    /// What kube-apiserver shows to the server. Likewise in `front-proxy.crt` and `front-proxy.key`.
    pub front_proxy: Identity,
    /// The user `admin`, in `system:masters`.
    pub admin: Identity,
}

impl Pki {
    /// The one common name that may send front-proxy headers.
    pub const FRONT_PROXY_NAME: &str = "front-proxy-client";

    pub(crate) fn generate() -> Self {
        let (client_ca, front_proxy_ca) = (Authority::new("client-ca"), Authority::new("front-proxy-ca"));
        Self {
            serving_ca: Authority::new("serving-ca"),
            admin: client_ca.client("admin", Some("system:masters")),
            front_proxy: front_proxy_ca.client(Self::FRONT_PROXY_NAME, None),
            client_ca,
            front_proxy_ca,
        }
    }
}
