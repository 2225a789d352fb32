//! TLS that speaks to old servers too, and checks every certificate.

use std::pin::Pin;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow};
use openssl::error::ErrorStack;
use openssl::nid::Nid;
use openssl::pkcs7::Pkcs7;
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion};
use openssl::stack::Stack;
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use openssl::x509::{X509, X509Ref, X509StoreContext, X509StoreContextRef, X509VerifyResult};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use super::error::WireError;
use super::trust::TrustStore;
use crate::failure::{Failure, Phase};
use crate::iri;

/// `SSL_OP_LEGACY_SERVER_CONNECT` and `SSL_OP_IGNORE_UNEXPECTED_EOF`, which the openssl crate does not name.
const LENIENT: SslOptions = SslOptions::from_bits_retain(1 << 2 | 1 << 7);
/// `X509_V_ERR_HOSTNAME_MISMATCH`.
const HOSTNAME_MISMATCH: i32 = 62;
/// `X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT_LOCALLY` and `X509_V_ERR_UNABLE_TO_VERIFY_LEAF_SIGNATURE`.
const NO_ISSUER: [i32; 2] = [20, 21];
const MAX_ISSUER_CERTIFICATES: usize = 8;

/// What was found at the URL that a certificate gives for its issuer. It is trusted only if it leads to a root.
pub struct Issuer {
    pub url: String,
    certificates: Vec<X509>,
}

impl Issuer {
    /// Reads DER, PEM or PKCS #7. Any other body holds no certificate.
    pub fn parse(url: &str, body: &[u8]) -> Self {
        let in_bundle = || {
            let bundle = Pkcs7::from_der(body).ok()?;
            Some(bundle.signed()?.certificates()?.iter().map(X509Ref::to_owned).collect())
        };
        let found = X509::from_der(body).ok().map(|only| vec![only]).or_else(in_bundle);
        let mut certificates = found.or_else(|| X509::stack_from_pem(body).ok()).unwrap_or_default();
        certificates.truncate(MAX_ISSUER_CERTIFICATES);
        Self { url: url.into(), certificates }
    }

    pub fn is_empty(&self) -> bool {
        self.certificates.is_empty()
    }
}

/// Makes TLS connections.
pub struct Connector {
    pub trust: TrustStore,
    context: OnceLock<Result<SslContext, String>>,
}

impl Connector {
    pub fn new(trust: TrustStore) -> Self {
        Self { trust, context: OnceLock::new() }
    }

    /// Prepares a handshake with a host. An error here is this machine's, whatever the host is called.
    pub fn prepare(&self, host: &str, issuers: Vec<Arc<Issuer>>) -> Result<Handshake> {
        let context = self.context.get_or_init(|| self.build().map_err(|error| format!("{error:#}")));
        let context = context.as_ref().map_err(|error| anyhow!("cannot set up TLS: {error}"))?;
        let mut ssl = Ssl::new(context)?;
        let mut odd_name = None;
        if let Some(address) = iri::address(host) {
            ssl.param_mut().set_ip(address)?;
        } else {
            // A name that cannot be sent is left out, and the server then shows its default certificate.
            let _ = ssl.set_hostname(host);
            ssl.param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
            // OpenSSL refuses some names that browsers take, and its wildcards do not match an underscore.
            if host.contains('_') || ssl.param_mut().set_host(host).is_err() {
                odd_name = Some(host.to_owned());
            }
        }
        let issuer_url = Arc::new(OnceLock::new());
        let check = CertificateCheck { context: context.clone(), odd_name, issuers, issuer_url: issuer_url.clone() };
        ssl.set_verify_callback(SslVerifyMode::PEER, move |is_good, store| check.run(is_good, store));
        Ok(Handshake { ssl, issuer_url })
    }

    fn build(&self) -> Result<SslContext> {
        let mut context = SslContext::builder(SslMethod::tls_client())?;
        context.set_options(SslOptions::ALL | SslOptions::NO_COMPRESSION | LENIENT);
        context
            .set_mode(SslMode::RELEASE_BUFFERS | SslMode::ACCEPT_MOVING_WRITE_BUFFER | SslMode::ENABLE_PARTIAL_WRITE);
        context.set_read_ahead(true);
        // The question is whether a site lives, and nothing secret is sent, so old versions and ciphers will do.
        context.set_security_level(0);
        context.set_min_proto_version(Some(SslVersion::TLS1))?;
        context.set_cipher_list("DEFAULT:!aNULL:!eNULL:!SRP:!PSK")?;
        // This is the order of browsers. Most processors have instructions for SHA-256, and none for SHA-384.
        context.set_ciphersuites("TLS_AES_128_GCM_SHA256:TLS_AES_256_GCM_SHA384:TLS_CHACHA20_POLY1305_SHA256")?;
        context.set_groups_list("X25519:P-256:P-384:P-521")?;
        context.set_verify(SslVerifyMode::PEER);
        context.cert_store_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        for root in self.trust.roots()? {
            context.cert_store_mut().add_cert(root)?;
        }
        Ok(context.build())
    }
}

/// What is checked beside OpenSSL's own verification, for one handshake.
struct CertificateCheck {
    context: SslContext,
    /// The host's name, if OpenSSL is not checking it.
    odd_name: Option<String>,
    issuers: Vec<Arc<Issuer>>,
    /// Where the issuer that is missing can be fetched.
    issuer_url: Arc<OnceLock<String>>,
}

impl CertificateCheck {
    /// OpenSSL calls this for each fault that it finds, and once for each certificate of the chain.
    fn run(&self, is_good: bool, store: &mut X509StoreContextRef) -> bool {
        if !is_good {
            if !NO_ISSUER.contains(&store.error().as_raw()) || !self.completes_chain(store).unwrap_or(false) {
                return false;
            }
            store.set_error(X509VerifyResult::OK);
        }
        let leaf = store.chain().and_then(|chain| chain.get(0));
        let is_named = self.odd_name.as_ref().is_none_or(|name| leaf.is_some_and(|leaf| names_host(leaf, name)));
        if !is_named {
            // SAFETY: the number is one of OpenSSL's own verification results.
            store.set_error(unsafe { X509VerifyResult::from_raw(HOSTNAME_MISMATCH) });
        }
        is_named
    }

    /// Whether the server's certificates lead to a root by way of the fetched ones.
    fn completes_chain(&self, store: &X509StoreContextRef) -> Result<bool, ErrorStack> {
        let Some((sent, leaf)) = store.chain().and_then(|chain| Some((chain, chain.get(0)?))) else { return Ok(false) };
        let fetched = self.issuers.iter().flat_map(|issuer| &issuer.certificates);
        let mut untrusted = Stack::new()?;
        for certificate in sent.iter().map(X509Ref::to_owned).chain(fetched.cloned()) {
            untrusted.push(certificate)?;
        }
        X509StoreContext::new()?.init(self.context.cert_store(), leaf, &untrusted, |check| {
            let is_complete = check.verify_cert()?;
            let lacks_issuer = !is_complete && NO_ISSUER.contains(&check.error().as_raw());
            let last = check.chain().and_then(|chain| chain.iter().next_back());
            if let Some(url) = last.filter(|_| lacks_issuer).and_then(issuer_url) {
                self.issuer_url.get_or_init(|| url);
            }
            Ok(is_complete)
        })
    }
}

/// Whether a certificate holds the name, or a wildcard for its first label.
fn names_host(certificate: &X509Ref, host: &str) -> bool {
    let parent = host.split_once('.').map(|(_, parent)| parent).filter(|parent| parent.contains('.'));
    let covers = |name: &str| match name.strip_prefix("*.") {
        Some(domain) => parent.is_some_and(|parent| parent.eq_ignore_ascii_case(domain)),
        None => name.eq_ignore_ascii_case(host),
    };
    certificate.subject_alt_names().iter().flatten().any(|name| name.dnsname().is_some_and(covers))
}

fn issuer_url(certificate: &X509Ref) -> Option<String> {
    let entries = certificate.authority_info()?;
    let issuers = entries.iter().filter(|entry| entry.method().nid() == Nid::AD_CA_ISSUERS);
    issuers.filter_map(|entry| entry.location().uri()).find(|url| url.starts_with("http")).map(String::from)
}

/// A handshake that has not begun.
pub struct Handshake {
    ssl: Ssl,
    issuer_url: Arc<OnceLock<String>>,
}

impl Handshake {
    /// Shakes hands over a new connection.
    pub async fn run(self, stream: TcpStream) -> Result<SslStream<TcpStream>, WireError> {
        let mut stream = SslStream::new(self.ssl, stream).map_err(|error| WireError::Shortage(error.to_string()))?;
        let Err(error) = Pin::new(&mut stream).connect().await else { return Ok(stream) };
        let refusal = stream.ssl().verify_result();
        if refusal == X509VerifyResult::OK {
            let reason = error.ssl_error().and_then(|stack| stack.errors().first()?.reason());
            let detail = reason.map_or_else(|| error.to_string(), String::from);
            return Err(Failure::TlsHandshake.at(Phase::Tls, detail).into());
        }
        let problem = Failure::TlsCertificate.at(Phase::Tls, refusal.error_string());
        Err(match self.issuer_url.get() {
            Some(url) => WireError::MissingIssuer { url: url.clone(), problem },
            None => problem.into(),
        })
    }
}

#[cfg(test)]
mod tests {
    use openssl::asn1::Asn1Time;
    use openssl::ec::{EcGroup, EcKey};
    use openssl::hash::MessageDigest;
    use openssl::pkey::{PKey, Private};
    use openssl::ssl::SslAcceptor;
    use openssl::x509::X509Name;
    use openssl::x509::extension::{BasicConstraints, SubjectAlternativeName};

    use super::*;

    type Identity = (X509, PKey<Private>);

    /// A certificate that `issuer` signed, or that signed itself. A name with no dot is an authority's.
    fn certify(name: &str, issuer: Option<&Identity>) -> Identity {
        let group = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
        let key = PKey::from_ec_key(EcKey::generate(&group).unwrap()).unwrap();
        let mut subject = X509Name::builder().unwrap();
        subject.append_entry_by_text("CN", name).unwrap();
        let subject = subject.build();
        let mut builder = X509::builder().unwrap();
        builder.set_version(2).unwrap();
        builder.set_subject_name(&subject).unwrap();
        builder.set_issuer_name(issuer.map_or(&*subject, |(issuer, _)| issuer.subject_name())).unwrap();
        builder.set_pubkey(&key).unwrap();
        builder.set_not_before(&Asn1Time::from_unix(0).unwrap()).unwrap();
        builder.set_not_after(&Asn1Time::days_from_now(1).unwrap()).unwrap();
        let extension = match name.contains('.') {
            true => SubjectAlternativeName::new().dns(name).build(&builder.x509v3_context(None, None)),
            false => BasicConstraints::new().critical().ca().build(),
        };
        builder.append_extension(extension.unwrap()).unwrap();
        builder.sign(issuer.map_or(&key, |(_, key)| key), MessageDigest::sha256()).unwrap();
        (builder.build(), key)
    }

    /// Whether a server that shows only `leaf` is taken for `host`, when `fetched` was found for its issuer.
    async fn is_accepted(host: &str, leaf: &Identity, root: &Identity, fetched: Option<&Identity>) -> bool {
        let roots = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&roots, root.0.to_pem().unwrap()).unwrap();
        let connector = Connector::new(TrustStore::read(Some(roots.path())).unwrap());
        let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        acceptor.set_certificate(&leaf.0).unwrap();
        acceptor.set_private_key(&leaf.1).unwrap();
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let stream = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        std::thread::spawn(move || acceptor.build().accept(listener.accept().unwrap().0).is_ok());
        let issuers = fetched.map(|(certificate, _)| Arc::new(Issuer::parse("", &certificate.to_der().unwrap())));
        connector.prepare(host, issuers.into_iter().collect()).unwrap().run(stream).await.is_ok()
    }

    #[tokio::test]
    async fn an_odd_name_is_accepted_only_if_the_certificate_covers_it() {
        let root = certify("root", None);
        let leaf = certify("*.blog.test", Some(&root));
        for label in ["plain", "name-", "-name", "a_b", "a!b", "a~b"] {
            assert!(is_accepted(&format!("{label}.blog.test"), &leaf, &root, None).await, "{label}");
            assert!(!is_accepted(&format!("{label}.other.test"), &leaf, &root, None).await, "{label}");
        }
        assert!(!is_accepted(&"a.".repeat(200), &leaf, &root, None).await);
    }

    #[tokio::test]
    async fn a_fetched_issuer_counts_only_if_it_leads_to_a_root() {
        let root = certify("root", None);
        let middle = certify("middle", Some(&root));
        let leaf = certify("a.test", Some(&middle));
        assert!(!is_accepted("a.test", &leaf, &root, None).await);
        assert!(is_accepted("a.test", &leaf, &root, Some(&middle)).await);
        for other in ["b.test", "b-.test"] {
            assert!(!is_accepted(other, &leaf, &root, Some(&middle)).await);
        }
        let stranger = certify("middle", None);
        assert!(!is_accepted("a.test", &certify("a.test", Some(&stranger)), &root, Some(&stranger)).await);
    }
}
