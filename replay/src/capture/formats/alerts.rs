//! Parses the alerts that gathering tools save: responses of Prometheus's API in a must-gather, and of Alertmanager's
//! in an Insights archive.

use std::collections::BTreeMap;

use driftlog_engine::Redactor;
use serde::Deserialize;
use serde_json::error::Category;
use serde_json::json;

use super::top_level::describe_error;
use crate::capture::Alert;
use crate::capture::files::skip::without_compression;

/// What a file of alerts holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum AlertFormat {
    /// The response to `/api/v1/rules` or `/api/v1/alerts`.
    Prometheus,
    /// The response to `/api/v2/alerts`.
    Alertmanager,
    /// The same, filtered to the silenced alerts.
    AlertmanagerSilenced,
}

const FILES: [(&str, AlertFormat); 5] = [
    ("monitoring/prometheus/rules.json", AlertFormat::Prometheus),
    ("monitoring/prometheus/alerts.json", AlertFormat::Prometheus),
    ("monitoring/alerts.json", AlertFormat::Prometheus),
    ("config/alerts.json", AlertFormat::Alertmanager),
    ("config/silenced_alerts.json", AlertFormat::AlertmanagerSilenced),
];

impl AlertFormat {
    /// Returns `None` unless the path is one at which a tool saves alerts.
    pub fn of(path: &str) -> Option<AlertFormat> {
        FILES.into_iter().find_map(|(ending, format)| {
            let above = without_compression(path).strip_suffix(ending)?;
            (above.is_empty() || above.ends_with('/')).then_some(format)
        })
    }
}

/// Why a file gave no alerts.
pub(crate) enum AlertError {
    /// The tool got no answer, or an error, from the server.
    NotCollected(String),
    Broken {
        line: Option<u64>,
        cause: String,
    },
}

impl From<serde_json::Error> for AlertError {
    fn from(error: serde_json::Error) -> AlertError {
        let cause = match error.classify() {
            Category::Eof => "the JSON is cut off".into(),
            Category::Syntax => format!("invalid JSON at column {}: {}", error.column(), describe_error(&error)),
            Category::Data | Category::Io => describe_error(&error),
        };
        AlertError::Broken { line: Some(error.line() as u64), cause }
    }
}

#[derive(Deserialize)]
#[serde(expecting = "a response of Prometheus's API")]
struct PrometheusResponse {
    data: Option<PrometheusData>,
    error: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(expecting = "Prometheus's rule groups or alerts")]
struct PrometheusData {
    groups: Option<Vec<RuleGroup>>,
    alerts: Option<Vec<ApiAlert>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a rule group")]
struct RuleGroup {
    rules: Vec<Rule>,
}

#[derive(Deserialize)]
#[serde(expecting = "a rule")]
struct Rule {
    /// A recording rule has none.
    alerts: Option<Vec<ApiAlert>>,
}

/// An alert as either server writes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an alert")]
struct ApiAlert {
    labels: BTreeMap<String, String>,
    annotations: Option<BTreeMap<String, String>>,
    /// Only Prometheus has this, since it sends Alertmanager no alert that is still pending.
    state: Option<String>,
    #[serde(alias = "startsAt")]
    active_at: Option<String>,
    /// Only Alertmanager has this.
    status: Option<AlertStatus>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", expecting = "an alert's status")]
struct AlertStatus {
    silenced_by: Option<Vec<String>>,
}

/// Returns the firing alerts, without those that fire by design.
pub(crate) fn parse(format: AlertFormat, json: &[u8], redactor: &Redactor) -> Result<Vec<Alert>, AlertError> {
    if json.trim_ascii().is_empty() {
        return Err(AlertError::NotCollected("the file is empty".into()));
    }
    let listed = match format {
        AlertFormat::Prometheus => prometheus_alerts(serde_json::from_slice(json)?)?,
        AlertFormat::Alertmanager | AlertFormat::AlertmanagerSilenced => serde_json::from_slice(json)?,
    };
    listed.into_iter().filter(ApiAlert::is_worth_showing).map(|alert| alert.redacted(redactor)).collect()
}

fn prometheus_alerts(response: PrometheusResponse) -> Result<Vec<ApiAlert>, AlertError> {
    if let Some(error) = response.error {
        return Err(AlertError::NotCollected(error));
    }
    match response.data.unwrap_or_default() {
        PrometheusData { alerts: Some(alerts), .. } => Ok(alerts),
        PrometheusData { groups: Some(groups), .. } => {
            let rules = groups.into_iter().flat_map(|group| group.rules);
            Ok(rules.flat_map(|rule| rule.alerts.unwrap_or_default()).collect())
        }
        _ => Err(AlertError::Broken { line: None, cause: "it has neither data.groups nor data.alerts".into() }),
    }
}

impl ApiAlert {
    /// Watchdog always fires, to prove that alerts are delivered. Others of its sort have the severity `none`.
    fn is_worth_showing(&self) -> bool {
        let has = |label: &str, value: &str| self.labels.get(label).is_some_and(|it| it.eq_ignore_ascii_case(value));
        let is_firing = !matches!(self.state.as_deref(), Some("pending" | "inactive"));
        is_firing && !has("alertname", "Watchdog") && !has("severity", "none")
    }

    fn redacted(self, redactor: &Redactor) -> Result<Alert, AlertError> {
        #[derive(Deserialize)]
        struct Text {
            #[serde(rename = "alertLabels")]
            labels: BTreeMap<String, String>,
            annotations: BTreeMap<String, String>,
        }

        // Only in an object does the redactor see a value together with its name, such as a label `password`. It
        // spares a field called `labels`, so they go under another name.
        let object = json!({
            "apiVersion": "v1",
            "kind": "Alert",
            "metadata": {"name": "alert"},
            "alertLabels": self.labels,
            "annotations": self.annotations.unwrap_or_default(),
        });
        let redacted = redactor
            .object(object.to_string().as_bytes())
            .map_err(|error| AlertError::Broken { line: None, cause: error.to_string() })?;
        let Text { labels, annotations } = serde_json::from_slice(&redacted.text())?;

        let label = |name: &str| labels.get(name).filter(|value| !value.is_empty()).cloned();
        let annotation = |name: &str| annotations.get(name).filter(|value| !value.is_empty()).cloned();
        Ok(Alert {
            name: label("alertname").unwrap_or("(unnamed)".into()),
            severity: label("severity").map(|severity| severity.to_lowercase()),
            namespace: label("namespace"),
            since: self.active_at.and_then(|time| time.parse().ok()),
            silenced: self.status.and_then(|status| status.silenced_by).is_some_and(|silences| !silences.is_empty()),
            summary: ["summary", "message", "description"].into_iter().find_map(annotation),
            description: annotation("description"),
            labels,
        })
    }
}
