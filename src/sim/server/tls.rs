//! A certificate authority that signs each host's certificate during its handshake.

use std::sync::Arc;

use chrono::{TimeDelta, Utc};
use openssl::asn1::Asn1Time;
use openssl::bn::BigNum;
use openssl::ec::{EcGroup, EcKey};
use openssl::error::ErrorStack;
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::{PKey, Private};
use openssl::ssl::{NameType, SniError, SslContext, SslMethod, SslSessionCacheMode, SslVersion};
use openssl::x509::extension::{
    AuthorityKeyIdentifier, BasicConstraints, KeyUsage, SubjectAlternativeName, SubjectKeyIdentifier,
};
use openssl::x509::{X509, X509Builder, X509Name};

use crate::sim::web::{Certificate, SimWeb};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    Modern,
    Old,
}

/// Its keys exist only in this process's memory.
pub(super) struct Authority {
    root: X509,
    root_key: PKey<Private>,
    host_key: PKey<Private>,
}

impl Authority {
    pub(super) fn new() -> Result<Self, ErrorStack> {
        let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1)?;
        let new_key = || PKey::from_ec_key(EcKey::generate(&curve)?);
        let root_key = new_key()?;
        let mut root = self_issued("ldhealth simulated root", &root_key, 365)?;
        root.append_extension(BasicConstraints::new().critical().ca().build()?)?;
        root.append_extension(KeyUsage::new().critical().key_cert_sign().build()?)?;
        let identifier = SubjectKeyIdentifier::new().build(&root.x509v3_context(None, None))?;
        root.append_extension(identifier)?;
        root.sign(&root_key, MessageDigest::sha256())?;
        Ok(Self { root: root.build(), root_key, host_key: new_key()? })
    }

    pub(super) fn pem(&self) -> Result<Vec<u8>, ErrorStack> {
        self.root.to_pem()
    }

    fn issue(&self, host: &str, kind: Certificate) -> Result<X509, ErrorStack> {
        let days_left = if kind == Certificate::Expired { -30 } else { 90 };
        let name = match kind {
            Certificate::WrongName => "default.hosting.example",
            _ => host,
        };
        let mut leaf = self_issued("ldhealth simulated host", &self.host_key, days_left)?;
        let context = leaf.x509v3_context(Some(&self.root), None);
        let names = SubjectAlternativeName::new().dns(name).build(&context)?;
        let issuer = AuthorityKeyIdentifier::new().keyid(true).build(&context)?;
        leaf.append_extension(names)?;
        if kind == Certificate::SelfSigned {
            leaf.sign(&self.host_key, MessageDigest::sha256())?;
        } else {
            leaf.append_extension(issuer)?;
            leaf.set_issuer_name(self.root.subject_name())?;
            leaf.sign(&self.root_key, MessageDigest::sha256())?;
        }
        Ok(leaf.build())
    }
}

fn self_issued(name: &str, key: &PKey<Private>, days_left: i64) -> Result<X509Builder, ErrorStack> {
    let day = |days| Asn1Time::from_unix((Utc::now() + TimeDelta::days(days)).timestamp());
    let mut subject = X509Name::builder()?;
    subject.append_entry_by_nid(Nid::COMMONNAME, name)?;
    let subject = subject.build();
    let mut certificate = X509::builder()?;
    certificate.set_version(2)?;
    certificate.set_serial_number(&*BigNum::from_u32(rand::random())?.to_asn1_integer()?)?;
    certificate.set_subject_name(&subject)?;
    certificate.set_issuer_name(&subject)?;
    certificate.set_not_before(&*day(-90)?)?;
    certificate.set_not_after(&*day(days_left)?)?;
    certificate.set_pubkey(key)?;
    Ok(certificate)
}

pub(super) fn context(authority: &Arc<Authority>, web: &Arc<dyn SimWeb>, age: Age) -> Result<SslContext, ErrorStack> {
    let mut context = SslContext::builder(SslMethod::tls_server())?;
    context.set_session_cache_mode(SslSessionCacheMode::OFF);
    context.set_num_tickets(0)?;
    // With the default list, each handshake starts again on a curve that takes ten times as long.
    context.set_groups_list("X25519:P-256")?;
    if age == Age::Old {
        context.set_max_proto_version(Some(SslVersion::TLS1_2))?;
        context.set_cipher_list("ECDHE-ECDSA-AES128-SHA")?;
    }
    let authority = authority.clone();
    let web = web.clone();
    context.set_servername_callback(move |ssl, _| {
        let host = ssl.servername(NameType::HOST_NAME);
        let host = host.ok_or(SniError::ALERT_FATAL)?;
        let kind = web.certificate(host);
        if kind == Certificate::Missing {
            return Err(SniError::ALERT_FATAL);
        }
        authority
            .issue(host, kind)
            .and_then(|certificate| ssl.set_certificate(&certificate))
            .and_then(|()| ssl.set_private_key(&authority.host_key))
            .map_err(|_| SniError::ALERT_FATAL)
    });
    Ok(context.build())
}
