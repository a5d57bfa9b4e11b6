//! Sends requests to the TLS port of a daemon: through the API server's proxy, to a URL, or to another replica.

mod pinning;

use std::net::SocketAddr;
use std::time::Duration;

use http::{HeaderMap, Method, Response};
use http_body_util::BodyExt;
use reqwest::{Certificate, Client, ClientBuilder, Url, redirect};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::http::errors::root_cause;
use crate::http::server::{Body, Reply, Request};
use crate::http::tls;
use crate::kubernetes::connection::failure_text;
use crate::{Connection, Error};

/// The header that carries the caller's token. The API server's proxy removes `Authorization`.
pub const TOKEN_HEADER: &str = "x-driftlog-token";
/// The daemon sets this header on every reply, which tells its own errors from those of a proxy in between.
pub const DAEMON_HEADER: &str = "x-driftlog-version";
/// A replica sets this header on a request that it passes on, so that the request is not passed on again.
pub const RELAYED_HEADER: &str = "x-driftlog-relayed";
/// The header that carries the moment of `kubectl --as TIME` through a proxy.
pub const MOMENT_HEADER: &str = "x-driftlog-at";

/// This ClusterRole names the daemon's Service. Only an administrator can write one, so nobody else can have people's
/// tokens sent to a Service of their own.
const DISCOVERY_PATH: &str = "/apis/rbac.authorization.k8s.io/v1/clusterroles/driftlog-discovery";
const SERVICE_ANNOTATION: &str = "driftlog/service";
/// The headers of a request that are passed on. Cookies and credentials are not among them.
const RELAYED_REQUEST_HEADERS: [&str; 2] = ["accept", "content-type"];
const REPLICA_CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const MAX_ERROR_BYTES: usize = 64 << 10;

/// Where one replica reaches another, and how it knows that it has.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Peer {
    address: SocketAddr,
    /// The BLAKE3 hash of the certificate that it serves.
    certificate: String,
}

impl Peer {
    /// The replica that serves this certificate at this address.
    pub fn new(address: SocketAddr, certificate: &crate::server::Certificate) -> Peer {
        Peer { address, certificate: certificate.fingerprint.clone() }
    }
}

/// The way to one daemon's TLS port.
#[derive(Clone)]
pub struct RemoteDaemon {
    route: Route,
    description: String,
    is_replica: bool,
}

#[derive(Clone)]
enum Route {
    /// With the path of the Service's proxy.
    ApiServer(Connection, String),
    /// With the URL, which does not end in a slash.
    Direct(Client, String),
}

/// The daemon's answer, of which the body has not been read.
pub struct RemoteReply(Response<Body>);

impl Connection {
    /// The Service of the daemon that an administrator has installed, as `NAMESPACE/NAME`. `None` if there is none, or
    /// if this user may not know.
    pub async fn daemon_service(&self) -> Result<Option<String>, Error> {
        match self.send_json(Method::GET, DISCOVERY_PATH, &Value::Null).await {
            Ok(role) => Ok(role["metadata"]["annotations"][SERVICE_ANNOTATION].as_str().map(String::from)),
            Err(error) if matches!(error.code(), Some(403 | 404)) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl RemoteDaemon {
    /// The daemon behind the port `https` of a Service, which is given as `NAMESPACE/NAME`.
    pub fn behind_service(connection: Connection, service: &str) -> Result<RemoteDaemon, String> {
        let is_label = |it: &str| !it.is_empty() && it.bytes().all(|c| c.is_ascii_alphanumeric() || c == b'-');
        let parts = service.split_once('/').filter(|(namespace, name)| is_label(namespace) && is_label(name));
        let (namespace, name) =
            parts.ok_or_else(|| format!("{service:?} is not an https:// URL or NAMESPACE/SERVICE"))?;
        let path = format!("/api/v1/namespaces/{namespace}/services/https:{name}:https/proxy");
        Ok(RemoteDaemon {
            route: Route::ApiServer(connection, path),
            description: format!("the Service {service}"),
            is_replica: false,
        })
    }

    /// The daemon at a URL, whose certificate comes from an authority of the system or of `SSL_CERT_FILE`.
    pub fn at_url(url: &str) -> Result<RemoteDaemon, String> {
        let parsed = Url::parse(url).ok().filter(|url| url.scheme() == "https" && url.password().is_none());
        let url = parsed.ok_or("the URL must begin with https://, since your token is sent to it")?;
        tls::provider();
        let roots = tls::extra_roots().iter().flat_map(|root| Certificate::from_der(root));
        RemoteDaemon::direct(Client::builder().tls_certs_merge(roots).connect_timeout(CONNECT_TIMEOUT), url.as_str())
    }

    /// Another replica. Only a server that has the key of its certificate is accepted.
    pub fn replica(peer: &Peer) -> Result<RemoteDaemon, String> {
        let tls = pinning::accepting_only(&peer.certificate).map_err(|error| error.to_string())?;
        let builder = Client::builder().no_proxy().tls_backend_preconfigured(tls);
        let url = format!("https://{}", peer.address);
        Ok(RemoteDaemon {
            is_replica: true,
            ..RemoteDaemon::direct(builder.connect_timeout(REPLICA_CONNECT_TIMEOUT), &url)?
        })
    }

    fn direct(builder: ClientBuilder, url: &str) -> Result<RemoteDaemon, String> {
        let client = builder.redirect(redirect::Policy::none()).build().map_err(|error| root_cause(&error))?;
        let url = url.trim_end_matches('/').to_owned();
        Ok(RemoteDaemon { description: url.clone(), route: Route::Direct(client, url), is_replica: false })
    }

    /// Posts JSON to a path such as `/v1/orders`.
    pub async fn post(&self, path: &str, token: &str, body: Vec<u8>) -> Result<RemoteReply, String> {
        let mut headers = HeaderMap::new();
        headers.insert("content-type", http::HeaderValue::from_static("application/json"));
        self.send(Method::POST, path, headers, Some(token), body).await
    }

    /// Passes on a request that a local server has received, to `target`, which is a path with its query.
    pub async fn relay(&self, request: &Request, target: &str, token: Option<&str>) -> Result<Reply, String> {
        let mut headers = HeaderMap::new();
        for name in RELAYED_REQUEST_HEADERS {
            request.head.headers.get(name).into_iter().for_each(|value| _ = headers.insert(name, value.clone()));
        }
        // The API server would take `Impersonate-User` as meant for itself.
        let moment = request.head.headers.get("impersonate-user").or(request.head.headers.get(MOMENT_HEADER));
        moment.into_iter().for_each(|moment| _ = headers.insert(MOMENT_HEADER, moment.clone()));
        if self.is_replica {
            headers.insert(RELAYED_HEADER, http::HeaderValue::from_static("1"));
        }
        let reply = self.send(request.head.method.clone(), target, headers, token, request.body().to_vec()).await?;
        Ok(Reply::relayed(reply.0))
    }

    async fn send(
        &self,
        method: Method,
        target: &str,
        mut headers: HeaderMap,
        token: Option<&str>,
        body: Vec<u8>,
    ) -> Result<RemoteReply, String> {
        if let Some(token) = token {
            let mut value = http::HeaderValue::try_from(token).map_err(|_| "the token is not one line of ASCII")?;
            value.set_sensitive(true);
            headers.insert(TOKEN_HEADER, value);
        }
        let unreachable = |cause: String| format!("cannot reach the daemon at {}: {cause}", self.description);
        let response = match &self.route {
            Route::ApiServer(connection, prefix) => {
                let mut request = http::Request::builder().method(method).uri(format!("{prefix}{target}"));
                request.headers_mut().into_iter().for_each(|all| all.extend(headers.clone()));
                let response = connection.send(request, body).await.map_err(|error| unreachable(error.to_string()))?;
                response.map(|body| body.map_err(std::io::Error::other).boxed_unsync())
            }
            Route::Direct(client, url) => {
                let sent = client.request(method, format!("{url}{target}")).headers(headers).body(body).send().await;
                let response = Response::from(sent.map_err(|error| unreachable(root_cause(&error.without_url())))?);
                response.map(|body| body.map_err(std::io::Error::other).boxed_unsync())
            }
        };

        let reply = RemoteReply(response);
        if reply.0.headers().contains_key(DAEMON_HEADER) {
            return Ok(reply);
        }
        let status = reply.status();
        let text = failure_text(&reply.bytes(MAX_ERROR_BYTES).await.unwrap_or_default());
        Err(unreachable(format!("something in between answered {status}: {}", driftlog_engine::shortened(&text, 400))))
    }
}

/// Says where the daemon is, such as `the Service driftlog/driftlog-web`.
impl std::fmt::Display for RemoteDaemon {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.description)
    }
}

impl RemoteReply {
    /// The HTTP status.
    pub fn status(&self) -> u16 {
        self.0.status().as_u16()
    }

    /// The next part of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Vec<u8>>, String> {
        let Some(frame) = self.0.body_mut().frame().await else { return Ok(None) };
        let frame = frame.map_err(|error| format!("the daemon's answer broke off: {}", root_cause(&error)))?;
        Ok(Some(frame.into_data().map(Vec::from).unwrap_or_default()))
    }

    /// The whole body. It is an error if that is longer than `max_bytes`.
    pub async fn bytes(mut self, max_bytes: usize) -> Result<Vec<u8>, String> {
        let mut bytes = Vec::new();
        while let Some(chunk) = self.chunk().await? {
            bytes.extend(chunk);
            if bytes.len() > max_bytes {
                return Err(format!("the daemon's answer is longer than {max_bytes} bytes"));
            }
        }
        Ok(bytes)
    }
}
