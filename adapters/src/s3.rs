//! The client of S3-compatible storage, which holds the archive.

use std::io;
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use driftlog_store::archive::ObjectStorage;
use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, Checksum};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::path::Path;
use object_store::{Certificate, ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::{Builder, Handle};

use crate::http::errors::root_cause;
use crate::http::tls;

/// One of these variables must be set. Otherwise the client would wait for an EC2 instance's metadata service.
const CREDENTIAL_VARIABLES: [&str; 6] = [
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_METADATA_ENDPOINT",
    "AWS_SKIP_SIGNATURE",
];

/// Requests run on a thread of their own, so that any thread can wait for one and a slow bucket delays no watch.
static RUNTIME: LazyLock<io::Result<Handle>> = LazyLock::new(|| {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let handle = runtime.handle().clone();
    std::thread::Builder::new().name("bucket".into()).spawn(move || runtime.block_on(std::future::pending::<()>()))?;
    Ok(handle)
});

/// A prefix in an S3 bucket. Every call blocks. The `AWS_*` environment variables give the endpoint and credentials.
#[derive(Clone)]
pub struct Bucket {
    client: Arc<AmazonS3>,
    name: String,
    prefix: Path,
}

fn invalid(message: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, message.to_string())
}

/// In a bucket with Object Lock, Amazon refuses an upload without a checksum. Some other servers refuse one with a
/// checksum, so the variable that turns it off in Amazon's own tools does so here.
fn with_checksum(builder: AmazonS3Builder) -> AmazonS3Builder {
    let is_declined =
        std::env::var("AWS_REQUEST_CHECKSUM_CALCULATION").is_ok_and(|when| when.eq_ignore_ascii_case("when_required"));
    let is_chosen = builder.get_config_value(&AmazonS3ConfigKey::Checksum).is_some();
    if is_declined || is_chosen { builder } else { builder.with_checksum_algorithm(Checksum::SHA256) }
}

/// Adds root certificates, and keeps the options that `AWS_*` variables have set.
#[derive(Debug)]
struct WithExtraRoots;

impl HttpConnector for WithExtraRoots {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let mut options = options.clone();
        for root in tls::extra_roots() {
            options = options.with_root_certificate(Certificate::from_der(root)?);
        }
        ReqwestConnector::default().connect(&options)
    }
}

impl Bucket {
    /// Parses `s3://BUCKET/PREFIX` and reads the environment. It sends no request yet.
    pub fn open(url: &str) -> io::Result<Bucket> {
        let address = url
            .strip_prefix("s3://")
            .filter(|address| !address.is_empty())
            .ok_or_else(|| invalid("write it as s3://BUCKET/PREFIX"))?;
        let (name, prefix) = address.split_once('/').unwrap_or((address, ""));
        if CREDENTIAL_VARIABLES.iter().all(|variable| std::env::var_os(variable).is_none()) {
            return Err(invalid(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, AWS_REGION unless it is us-east-1, \
                 and AWS_ENDPOINT unless it is Amazon's",
            ));
        }
        tls::provider();
        let retry = RetryConfig { max_retries: 2, retry_timeout: Duration::from_secs(30), ..RetryConfig::default() };
        let builder = with_checksum(AmazonS3Builder::from_env()).with_http_connector(WithExtraRoots);
        let client = builder.with_bucket_name(name).with_retry(retry).build().map_err(invalid)?;
        Ok(Bucket { client: Arc::new(client), name: name.into(), prefix: Path::parse(prefix).map_err(invalid)? })
    }

    /// The address of the prefix, without a trailing slash.
    pub fn url(&self) -> String {
        format!("s3://{}/{}", self.name, self.prefix).trim_end_matches('/').into()
    }

    /// The prefix `PREFIX/name` of the same bucket.
    pub fn below(&self, name: &str) -> Bucket {
        Bucket { prefix: Path::from(format!("{}/{name}", self.prefix)), ..self.clone() }
    }

    /// Creates or replaces the object `PREFIX/name`.
    pub fn put(&self, name: &str, bytes: Vec<u8>) -> io::Result<()> {
        let Bucket { client, prefix, .. } = self.below(name);
        wait(async move { client.put(&prefix, bytes.into()).await.map(drop) })
    }

    /// Fetches the object `PREFIX/name`, or only a range of its bytes.
    pub fn get(&self, name: &str, part: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        let Bucket { client, prefix, .. } = self.below(name);
        wait(async move {
            Ok(Vec::from(match part {
                Some(part) => client.get_range(&prefix, part).await?,
                None => client.get(&prefix).await?.bytes().await?,
            }))
        })
    }

    /// Lists every object at any depth under the prefix, as its relative name and its size in bytes.
    pub fn objects(&self) -> io::Result<Vec<(String, u64)>> {
        let Bucket { client, prefix, .. } = self.clone();
        wait(async move {
            let name = |path: &Path| path.as_ref()[prefix.as_ref().len()..].trim_start_matches('/').to_owned();
            client.list(Some(&prefix)).map_ok(|object| (name(&object.location), object.size)).try_collect().await
        })
    }

    /// Lists the names of the folders directly under the prefix.
    pub fn folders(&self) -> io::Result<Vec<String>> {
        let Bucket { client, prefix, .. } = self.clone();
        let listed = wait(async move { client.list_with_delimiter(Some(&prefix)).await })?;
        Ok(listed.common_prefixes.iter().filter_map(Path::filename).map(String::from).collect())
    }
}

impl ObjectStorage for Bucket {
    fn url(&self) -> String {
        Bucket::url(self)
    }

    fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()> {
        Bucket::put(self, key, bytes)
    }

    fn get(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        Bucket::get(self, key, range)
    }

    fn objects_in(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        self.below(folder).objects()
    }

    fn folders(&self) -> io::Result<Vec<String>> {
        Bucket::folders(self)
    }
}

/// Runs a request on the bucket's thread, and waits for its result.
fn wait<T: Send + 'static>(work: impl Future<Output = object_store::Result<T>> + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    RUNTIME
        .as_ref()
        .map_err(|error| io::Error::other(error.to_string()))?
        .spawn(async move { sender.send(work.await).ok() });
    receiver.recv().map_err(io::Error::other)?.map_err(|error| {
        let is_absent = matches!(error, object_store::Error::NotFound { .. });
        io::Error::new(if is_absent { io::ErrorKind::NotFound } else { io::ErrorKind::Other }, root_cause(&error))
    })
}
