//! A client for the TLS port of a daemon, which borrows the API server's certificate.

use std::io::Write;
use std::net::TcpStream;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use kube::client::{Body, ConfigExt};
use kube::config::Kubeconfig;
use serde_json::Value;

use crate::{Account, ControlPlane, Driftlog, Finished, free_address};

pub struct TlsPort {
    pub address: String,
    certificate: PathBuf,
    key: PathBuf,
    config: kube::Config,
}

impl TlsPort {
    pub fn new(plane: &ControlPlane) -> TlsPort {
        let address = free_address();
        let kubeconfig = Kubeconfig::read_from(plane.admin_kubeconfig()).expect("the kubeconfig is there");
        let mut config = kube::Config::try_from(kubeconfig).expect("the kubeconfig is whole");
        config.cluster_url = format!("https://{address}").parse().expect("it is a URL");
        config.auth_info = Default::default();
        config.proxy_url = None;
        config.default_retry = false;
        TlsPort { address, certificate: plane.file("serving.crt"), key: plane.file("serving.key"), config }
    }

    /// The flags with which `driftlog run` serves it.
    pub fn flags(&self) -> String {
        let [certificate, key] = [&self.certificate, &self.key].map(|path| path.display());
        format!("--serve={} --serve-cert={certificate} --serve-key={key}", self.address)
    }

    pub fn url(&self) -> String {
        format!("https://{}", self.address)
    }

    /// Runs a subcommand as someone on another machine would. `line` is split at spaces.
    pub fn ask(&self, driftlog: &Driftlog, account: &Account, line: &str) -> Finished {
        let mut command = driftlog.command(&Vec::from_iter(line.split(' ')));
        command.env("KUBECONFIG", &account.kubeconfig).env("SSL_CERT_FILE", &self.certificate);
        Finished::of(command.env("DRIFTLOG_DAEMON", self.url()))
    }

    /// Opens connections, and sends this text on each. They stay open until the result is dropped.
    pub fn begin_requests(&self, count: usize, text: &str) -> Vec<impl Sized + use<>> {
        let config = Arc::new(self.config.rustls_client_config().expect("the certificate is valid"));
        let begin = |_| {
            let name = "127.0.0.1".try_into().expect("it is an address");
            let tls = rustls::ClientConnection::new(config.clone(), name).expect("the configuration is valid");
            let mut stream = rustls::StreamOwned::new(tls, TcpStream::connect(&self.address).expect("it listens"));
            stream.sock.set_read_timeout(Some(Duration::from_secs(10))).expect("the socket is open");
            stream.write_all(text.as_bytes()).expect("the daemon takes another connection");
            stream
        };
        (0..count).map(begin).collect()
    }

    /// Returns the status and the body of the response.
    pub fn get(&self, token: &str, path: &str) -> (u16, String) {
        self.send("GET", path, &[("authorization", &format!("Bearer {token}"))], "")
    }

    pub fn post(&self, token: &str, path: &str, body: &Value) -> (u16, String) {
        let headers = [("authorization", &*format!("Bearer {token}")), ("content-type", "application/json")];
        self.send("POST", path, &headers, &body.to_string())
    }

    pub fn send(&self, method: &str, path: &str, headers: &[(&str, &str)], body: &str) -> (u16, String) {
        let request = http::Request::builder().method(method).uri(path);
        let request = headers.iter().fold(request, |request, (name, value)| request.header(*name, *value));
        let request = request.body(Body::from(body.as_bytes().to_vec())).expect("the request is valid");
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().expect("a runtime starts");
        runtime.block_on(async {
            let client = kube::Client::try_from(self.config.clone()).expect("a client can be made");
            let response = client.send(request).await.unwrap_or_else(|error| panic!("{path}: {error}"));
            let status = response.status().as_u16();
            let body = response.into_body().collect_bytes().await.expect("the body arrives");
            (status, String::from_utf8_lossy(&body).into())
        })
    }
}
