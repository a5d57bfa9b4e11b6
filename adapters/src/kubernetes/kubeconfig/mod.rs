//! Merges kubeconfig files and picks a context, by kubectl's rules. kube parses each file, but its own merging is
//! stricter than kubectl's, and so is its reading of the proxy variables.

pub(super) mod credential_plugin;
pub(super) mod credentials;
mod target;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use kube::Config;
use kube::config::{Cluster, ExecAuthCluster, Kubeconfig, KubeconfigError};
use tokio_rustls::rustls::pki_types::CertificateDer;
use tokio_rustls::rustls::pki_types::pem::PemObject;

pub(super) use self::target::server_address;
pub use self::target::{Target, token_for};
use crate::http::proxy;

/// The value of `KUBECONFIG`: a list of files.
pub(crate) fn search_path() -> Option<OsString> {
    std::env::var_os("KUBECONFIG").filter(|paths| !paths.is_empty())
}

/// Loads a context from `file`, or else from the default files. If those have none, uses the pod's service account.
pub(crate) fn load(file: Option<&Path>, context: Option<&str>) -> Result<Config, String> {
    let kubeconfig = match file {
        Some(file) => Kubeconfig::read_from(file).map_err(|error| match error {
            KubeconfigError::ReadConfig(cause, _) => cause.to_string(),
            other => other.to_string(),
        })?,
        None => merge_default_files()?,
    };
    if file.is_none() && context.is_none() && kubeconfig.contexts.is_empty() {
        let advice = "it is missing or has no context, and this is not a pod; pass --kubeconfig or set KUBECONFIG";
        let config = Config::incluster().map_err(|_| advice)?;
        if search_path().is_some() {
            tracing::warn!("KUBECONFIG names no file with a context, so this pod's own cluster is used");
        }
        return Ok(config);
    }
    select(&kubeconfig, context)
}

/// Merges the files in `KUBECONFIG`, or reads `~/.kube/config`. A file that does not exist is skipped. If two files set
/// the same thing, the first wins.
fn merge_default_files() -> Result<Kubeconfig, String> {
    let files: Vec<PathBuf> = match search_path() {
        Some(paths) => std::env::split_paths(&paths).collect(),
        None => Vec::from_iter(std::env::home_dir().map(|home| home.join(".kube/config"))),
    };
    let mut merged = Kubeconfig::default();
    for file in &files {
        let prefix = if files.len() > 1 { format!("{}: ", file.display()) } else { String::new() };
        let mut next = match Kubeconfig::read_from(file) {
            Ok(next) => next,
            Err(KubeconfigError::ReadConfig(cause, _)) if cause.kind() == ErrorKind::NotFound => continue,
            Err(KubeconfigError::ReadConfig(cause, _)) => return Err(format!("{prefix}{cause}")),
            Err(error) => return Err(format!("{prefix}{error}")),
        };
        // kubectl writes `current-context: ""` into a file that has none.
        next.current_context.take_if(|name| name.is_empty());
        merged = merged.merge(next).map_err(|error| format!("{prefix}{error}"))?;
    }
    Ok(merged)
}

fn select(kubeconfig: &Kubeconfig, context: Option<&str>) -> Result<Config, String> {
    let names = Vec::from_iter(kubeconfig.contexts.iter().map(|named| named.name.as_str())).join(", ");
    let name = non_empty(context).or(non_empty(kubeconfig.current_context.as_deref()));
    let name = name.ok_or_else(|| format!("it has no current context; pass --context with one of [{names}]"))?;
    let context = kubeconfig.contexts.iter().find(|named| named.name == name).and_then(|named| named.context.as_ref());
    let context = context.ok_or_else(|| format!("it has no context `{name}`, only [{names}]"))?;
    let cluster =
        kubeconfig.clusters.iter().find(|named| named.name == context.cluster).and_then(|named| named.cluster.as_ref());
    let cluster = cluster.ok_or_else(|| format!("it lacks the cluster `{}` of context `{name}`", context.cluster))?;
    let user = kubeconfig.auth_infos.iter().find(|named| Some(&named.name) == context.user.as_ref());

    let ca_pem = pem(
        "certificate-authority",
        cluster.certificate_authority_data.as_deref(),
        cluster.certificate_authority.as_deref(),
    )?;
    let mut config = config_of(cluster, ca_pem.as_deref())?;
    if let Some(namespace) = non_empty(context.namespace.as_deref()) {
        config.default_namespace = namespace.into();
    }
    config.auth_info = user.and_then(|named| named.auth_info.clone()).unwrap_or_default();

    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|plugin| plugin.provide_cluster_info) {
        let bare = Cluster { certificate_authority: None, certificate_authority_data: None, ..cluster.clone() };
        let described = ExecAuthCluster::try_from(&bare).map_err(|error| error.to_string())?;
        plugin.cluster = Some(ExecAuthCluster { certificate_authority_data: ca_pem, ..described });
    }
    Ok(config)
}

fn config_of(cluster: &Cluster, ca_pem: Option<&[u8]>) -> Result<Config, String> {
    let server = non_empty(cluster.server.as_deref()).ok_or("its cluster has no server")?;
    let url = if server.contains("://") { server.parse() } else { format!("https://{server}").parse() };
    let mut config = Config::new(url.map_err(|error| format!("its server is not a URL: {error}"))?);
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or_default();
    config.tls_server_name = non_empty(cluster.tls_server_name.as_deref()).map(String::from);
    if let Some(ca_pem) = ca_pem {
        let roots = certificates("certificate-authority", ca_pem)?;
        config.root_cert = Some(roots.iter().map(|root| root.to_vec()).collect());
    }
    config.proxy_url = match non_empty(cluster.proxy_url.as_deref()) {
        Some(url) => Some(proxy::parse(url).ok_or("its proxy-url is not an http, https or socks5 URL")?),
        None => proxy::from_environment(&config.cluster_url),
    };
    Ok(config)
}

/// To kubectl an empty field is one that is not set.
pub(crate) fn non_empty(value: Option<&str>) -> Option<&str> {
    value.filter(|text| !text.is_empty())
}

/// Like [`non_empty`], for a path. kube has put the kubeconfig's folder before it, so an empty one ends with a slash.
pub(crate) fn file_name(value: Option<&str>) -> Option<&str> {
    non_empty(value).filter(|path| !path.ends_with('/'))
}

/// Reads the PEM text of a `field` that is given either as base64 in `FIELD-data` or as a file.
pub(crate) fn pem(field: &str, data: Option<&str>, file: Option<&str>) -> Result<Option<Vec<u8>>, String> {
    if let Some(data) = non_empty(data) {
        let decoded = STANDARD.decode(data.replace(['\r', '\n'], ""));
        return decoded.map(Some).map_err(|_| format!("its {field}-data is not base64"));
    }
    let read = |path| std::fs::read(path).map_err(|error| format!("cannot read its {field} {path}: {error}"));
    file_name(file).map(read).transpose()
}

pub(crate) fn certificates(field: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = Vec::from_iter(CertificateDer::pem_slice_iter(pem).flatten());
    if all.is_empty() { Err(format!("its {field} holds no PEM certificate")) } else { Ok(all) }
}
