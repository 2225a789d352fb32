//! TLS that speaks to old servers too, and checks every certificate.

use std::path::Path;
use std::pin::Pin;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use openssl::ssl::{Ssl, SslContext, SslMethod, SslMode, SslOptions, SslVerifyMode, SslVersion};
use openssl::x509::verify::{X509CheckFlags, X509VerifyFlags};
use openssl::x509::{X509, X509StoreContextRef, X509VerifyResult};
use tokio::net::TcpStream;
use tokio_openssl::SslStream;

use crate::failure::{Failure, Phase, Problem};
use crate::iri;

/// `SSL_OP_LEGACY_SERVER_CONNECT` and `SSL_OP_IGNORE_UNEXPECTED_EOF`, which the openssl crate does not name.
const LENIENT: SslOptions = SslOptions::from_bits_retain(1 << 2 | 1 << 7);
/// `X509_V_ERR_HOSTNAME_MISMATCH`.
const HOSTNAME_MISMATCH: i32 = 62;

/// Makes TLS connections. The system's roots are loaded once, when first needed.
pub struct Connector {
    extra_roots: Vec<X509>,
    context: OnceLock<Result<SslContext, String>>,
}

impl Connector {
    /// A connector that trusts the system's roots and those in a PEM file.
    pub fn new(ca_file: Option<&Path>) -> Result<Self> {
        let read = |path: &Path| -> Result<_> {
            let roots = X509::stack_from_pem(&std::fs::read(path)?)?;
            ensure!(!roots.is_empty(), "it holds no certificate in PEM form");
            Ok(roots)
        };
        let roots =
            ca_file.map(|path| read(path).with_context(|| format!("cannot read {}", path.display()))).transpose()?;
        Ok(Self { extra_roots: roots.unwrap_or_default(), context: OnceLock::new() })
    }

    /// Prepares a handshake with a host. An error here is this machine's.
    pub fn prepare(&self, host: &str) -> Result<Handshake> {
        let context =
            self.context.get_or_init(|| self.build().map_err(|error| format!("cannot set up TLS: {error:#}")));
        let mut ssl = Ssl::new(context.as_ref().map_err(|error| anyhow::anyhow!("{error}"))?)?;
        if let Some(address) = iri::address(host) {
            ssl.param_mut().set_ip(address)?;
            return Ok(Handshake(ssl));
        }
        ssl.set_hostname(host)?;
        ssl.param_mut().set_hostflags(X509CheckFlags::NO_PARTIAL_WILDCARDS);
        ssl.param_mut().set_host(host)?;
        // OpenSSL's wildcards do not match an underscore. Browsers' do.
        if let Some((_, parent)) =
            host.split_once('.').filter(|(label, parent)| label.contains('_') && parent.contains('.'))
        {
            let wildcard = format!("*.{parent}");
            ssl.set_verify_callback(SslVerifyMode::PEER, move |good, store| good || forgive_mismatch(store, &wildcard));
        }
        Ok(Handshake(ssl))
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
        context.set_groups_list("X25519:P-256:P-384:P-521")?;
        context.set_verify(SslVerifyMode::PEER);
        context.verify_param_mut().set_flags(X509VerifyFlags::PARTIAL_CHAIN)?;
        match openssl_probe::probe().cert_file {
            Some(bundle) => {
                context.set_ca_file(&bundle).with_context(|| format!("cannot read {}", bundle.display()))?
            }
            None => ensure!(
                !self.extra_roots.is_empty(),
                "this machine has no root certificates; install ca-certificates, or give --ca-file"
            ),
        }
        for root in &self.extra_roots {
            context.cert_store_mut().add_cert(root.clone())?;
        }
        Ok(context.build())
    }
}

fn forgive_mismatch(store: &mut X509StoreContextRef, wildcard: &str) -> bool {
    let names = store.current_cert().and_then(|certificate| certificate.subject_alt_names());
    let covered =
        names.iter().flatten().any(|name| name.dnsname().is_some_and(|name| name.eq_ignore_ascii_case(wildcard)));
    let forgiven = covered && store.error().as_raw() == HOSTNAME_MISMATCH;
    if forgiven {
        store.set_error(X509VerifyResult::OK);
    }
    forgiven
}

/// A handshake that has not begun.
pub struct Handshake(Ssl);

impl Handshake {
    /// Shakes hands over a new connection.
    pub async fn run(self, stream: TcpStream) -> Result<SslStream<TcpStream>, Problem> {
        let mut stream = SslStream::new(self.0, stream).map_err(|error| Failure::TlsHandshake.at(Phase::Tls, error))?;
        let Err(error) = Pin::new(&mut stream).connect().await else { return Ok(stream) };
        Err(match stream.ssl().verify_result() {
            X509VerifyResult::OK => {
                let reason = error.ssl_error().and_then(|stack| stack.errors().first()?.reason());
                Failure::TlsHandshake.at(Phase::Tls, reason.map_or_else(|| error.to_string(), String::from))
            }
            refusal => Failure::TlsCertificate.at(Phase::Tls, refusal.error_string()),
        })
    }
}
