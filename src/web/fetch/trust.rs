//! The root certificates that are trusted: the system's, or those that the environment names, and `--ca-file`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use openssl::x509::X509;
use serde_json::{Value, json};

/// Root certificates in PEM form, by where they came from. They are parsed only when TLS is first needed.
pub struct TrustStore {
    sources: Vec<(&'static str, Vec<Vec<u8>>)>,
}

impl TrustStore {
    /// Reads the files. Only a fault of `ca_file` is an error.
    pub fn read(ca_file: Option<&Path>) -> Result<Self> {
        let system = openssl_probe::probe();
        let is_named =
            system.cert_file.is_some() && system.cert_file == std::env::var_os("SSL_CERT_FILE").map(Into::into);
        let system_files = match system.cert_file {
            Some(bundle) => vec![bundle],
            None => openssl_probe::candidate_cert_dirs().flat_map(files_in).collect(),
        };
        let read_all = |files: Vec<PathBuf>| files.iter().filter_map(|file| std::fs::read(file).ok()).collect();
        let mut sources = vec![(if is_named { "SSL_CERT_FILE" } else { "system" }, read_all(system_files))];
        if let Some(folders) = std::env::var_os("SSL_CERT_DIR") {
            sources.push(("SSL_CERT_DIR", read_all(std::env::split_paths(&folders).flat_map(files_in).collect())));
        }
        if let Some(path) = ca_file {
            let read = || -> Result<_> {
                let text = std::fs::read(path)?;
                ensure!(!X509::stack_from_pem(&text)?.is_empty(), "it holds no certificate in PEM form");
                Ok(text)
            };
            sources.push(("--ca-file", vec![read().with_context(|| format!("cannot read {}", path.display()))?]));
        }
        Ok(Self { sources })
    }

    /// Every root. A file that holds no certificates, as a folder of them may have, is passed over.
    pub fn roots(&self) -> Result<Vec<X509>> {
        let files = self.sources.iter().flat_map(|(_, files)| files);
        let roots: Vec<_> = files.flat_map(|text| X509::stack_from_pem(text).unwrap_or_default()).collect();
        ensure!(!roots.is_empty(), "this machine has no root certificates; install ca-certificates, or give --ca-file");
        Ok(roots)
    }

    /// Each source's number of certificates and digest, for a manifest. It names no path, since studies are published.
    pub fn describe(&self) -> Value {
        let describe = |(source, files): &(&str, Vec<Vec<u8>>)| {
            let text = files.concat();
            json!({
                "source": source,
                "certificates": memchr::memmem::find_iter(&text, b"-----BEGIN CERTIFICATE").count(),
                "sha256": data_encoding::HEXLOWER.encode(&openssl::sha::sha256(&text)),
            })
        };
        self.sources.iter().map(describe).collect()
    }
}

fn files_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut files: Vec<_> = entries.map(|entry| entry.path()).filter(|path| path.is_file()).collect();
    files.sort();
    files
}
