use std::net::SocketAddr;
use std::path::PathBuf;

use driftlog_engine::Span;

use crate::cli::logging::Style;
use crate::cli::permissions::Setup;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub setup: Setup,
    /// How long another daemon waits for this one's Lease to lapse
    #[arg(long, value_name = "DURATION", default_value = "30s", value_parser = at_least::<3>)]
    pub lease_duration: Span,
    /// Serve /metrics, /healthz and /readyz, such as on 127.0.0.1:9464
    #[arg(long, value_name = "IP:PORT")]
    pub listen: Option<SocketAddr>,
    /// Keep this Alertmanager told of open findings. Repeatable, for each replica
    #[arg(long, value_name = "URL", env = "DRIFTLOG_ALERTMANAGER", hide_env_values = true, value_delimiter = ' ')]
    pub alertmanager: Vec<String>,
    /// A file with a bearer token for Alertmanager, read for each request
    #[arg(long, value_name = "FILE")]
    pub alertmanager_token_file: Option<PathBuf>,
    /// Post each finding here when it opens and when it resolves
    #[arg(long, value_name = "URL", env = "DRIFTLOG_WEBHOOK", hide_env_values = true)]
    pub webhook: Option<String>,
    /// What alerts and webhooks call this cluster [default: the uid of kube-system]
    #[arg(long, value_name = "NAME")]
    pub cluster_name: Option<String>,
    /// Copy sealed segments to s3://BUCKET/PREFIX. AWS_* variables give the endpoint and the credentials
    #[arg(long, value_name = "URL", env = "DRIFTLOG_ARCHIVE")]
    pub archive: Option<String>,
    /// With an archive, seal a segment at least this often: a lost volume loses no more
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = at_least::<1>)]
    pub archive_every: Span,
    #[arg(long, value_name = "FORMAT", value_enum, default_value = "text")]
    pub log_format: Style,
}

fn at_least<const SECONDS: i64>(text: &str) -> Result<Span, String> {
    let span = text.parse::<Span>().map_err(|error| error.to_string())?;
    let is_sane = (Span::seconds(SECONDS)..=Span::days(7)).contains(&span);
    if is_sane { Ok(span) } else { Err(format!("it must be from {SECONDS}s to 7d")) }
}
