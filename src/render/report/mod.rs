//! One finding or one period, as a document to attach to a ticket or to paste into a post-mortem.

mod html;

use std::cmp::Reverse;

use anyhow::Result;
use driftlog_engine::{Finding, Time};
use driftlog_replay::{CauseFinder, Chart, Gap, Recording, Scan, explain};

use super::decisions;
use super::lanes::{self, LaneDrawing, LaneFilter, Range};
use super::page::{Page, explanation, markdown, object, views};
use super::text::{count, printable};

/// The width of a lane in pixels.
const LANE_WIDTH: u32 = 800;
const MAX_LANES: usize = 40;
/// How many of a period's findings are explained in full.
const MAX_EXPLAINED: usize = 20;
/// How many gaps, changes and cited objects are listed.
const MAX_LISTED: usize = 50;
const MAX_ROWS: usize = 500;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Html,
    Markdown,
    Json,
}

/// A document of three parts: a preface, a timeline (in HTML only) and a body.
pub struct IncidentReport {
    title: String,
    range: Range,
    preface: Page,
    lanes: Vec<LaneDrawing>,
    gaps: Vec<Gap>,
    body: Page,
}

impl IncidentReport {
    /// Builds the report for the finding or the corrective command with this id.
    pub fn of_id(chart: &Chart, recording: &Recording, id: &str, warnings: &[String]) -> Result<IncidentReport> {
        let (explained, result) = explain(recording, id)?;
        let (first, last) = chart.span().unwrap_or((Time::MIN, Time::MIN));
        let (title, range) = if let Some(finding) = &explained.finding {
            let range = Range { from: finding.since, to: finding.resolved_at.unwrap_or(last) };
            (format!("{} on {}", finding.reason, finding.subject.key), range)
        } else if let Some(remedy) = explained.remedies.first() {
            (format!("Upkeep of {}", remedy.subject.key), Range { from: remedy.decided_at, to: remedy.decided_at })
        } else {
            (String::new(), Range { from: first, to: last })
        };
        let mut report = IncidentReport::new(chart, &title, range.with_margins(last), warnings);

        let filter = LaneFilter { pinned: explanation::objects_of(&explained), ..LaneFilter::default() };
        report.lanes = lanes::draw(chart, report.range, &filter, LANE_WIDTH, filter.pinned.len()).lanes;
        report.body = explanation::page(&explained, &result, MAX_LISTED);

        report.add_section("The evidence, as it was recorded");
        for cited in explained.cited.values().take(MAX_LISTED) {
            let title =
                format!("{}, version {} (record {})", cited.object.key(), cited.object.resource_version(), cited.seq);
            report.body.listing(title, &object::yaml(&cited.object).unwrap_or_else(|error| error.to_string()));
        }
        Ok(report)
    }

    /// Builds the report for a period.
    pub fn of_range(chart: &Chart, recording: &Recording, range: Range, warnings: &[String]) -> Result<IncidentReport> {
        let title = format!("From {} to {}", range.from.whole_seconds(), range.to.whole_seconds());
        let mut report = IncidentReport::new(chart, &title, range, warnings);

        let drawn = lanes::draw(chart, range, &LaneFilter::default(), LANE_WIDTH, MAX_LANES);
        let objects =
            format!("{}, of which the timeline draws the {} that matter most", drawn.total, drawn.lanes.len());
        report.preface.field("Objects", objects);
        report.lanes = drawn.lanes;

        let mut findings = chart.report().findings();
        findings.retain(|finding| range.overlaps(finding.since, finding.resolved_at));
        report.add_findings(&findings);
        report.add_commands(chart);

        report.add_section(&format!("Failing at {}", range.to.whole_seconds()));
        report.body.append(health_at(recording, range.to)?);

        findings.sort_by_key(|finding| Reverse(finding.severity));
        for finding in findings.iter().take(MAX_EXPLAINED) {
            let (explained, result) = explain(recording, finding.id.as_str())?;
            report.body.blank();
            report.body.append(explanation::page(&explained, &result, MAX_LISTED));
        }
        if findings.len() > MAX_EXPLAINED {
            report.body.prose(format_args!(
                "Only the {MAX_EXPLAINED} most severe findings are explained; for another, run `driftlog report ID`."
            ));
        }
        Ok(report)
    }

    fn new(chart: &Chart, title: &str, range: Range, warnings: &[String]) -> IncidentReport {
        let mut gaps = chart.gaps();
        gaps.retain(|gap| range.overlaps(gap.from, gap.to));

        let mut preface = Page::default();
        preface.field("Period", format_args!("{} to {}", range.from.whole_seconds(), range.to.whole_seconds()));
        preface.field("Made by", concat!("driftlog ", env!("CARGO_PKG_VERSION")));
        if lanes::is_snapshot(chart) {
            preface
                .field("Inferred", "This is one snapshot. Earlier times come from conditions, Events and ReplicaSets.");
        }
        for gap in gaps.iter().take(MAX_LISTED) {
            let end = gap.to.map_or("the end".into(), |to| to.whole_seconds().to_string());
            preface.field("Not recorded", format_args!("{} to {end}: {}", gap.from.whole_seconds(), gap.reason));
        }
        for warning in warnings {
            preface.field("Warning", warning);
        }
        IncidentReport {
            title: printable(title).into(),
            range,
            preface,
            lanes: Vec::new(),
            gaps,
            body: Page::default(),
        }
    }

    fn add_section(&mut self, title: &str) {
        self.body.blank();
        self.body.heading(title);
    }

    fn add_findings(&mut self, findings: &[&Finding]) {
        let rows = findings.iter().map(|finding| {
            vec![
                finding.id.to_string(),
                finding.severity.to_string(),
                finding.reason.to_string(),
                finding.subject.key.to_string(),
                finding.since.whole_seconds().to_string(),
                finding.resolved_at.map_or(finding.state.to_string(), |at| at.whole_seconds().to_string()),
            ]
        });
        self.add_table("finding", &["ID", "SEVERITY", "REASON", "SUBJECT", "SINCE", "UNTIL"], rows.collect());
    }

    fn add_commands(&mut self, chart: &Chart) {
        let mut remedies = chart.report().remedies();
        remedies.retain(|remedy| self.range.contains(remedy.decided_at));
        let rows = remedies.into_iter().flat_map(decisions::steps).map(|step| {
            vec![
                step.id(),
                step.remedy.decided_at.whole_seconds().to_string(),
                step.remedy.rule.to_string(),
                step.command().to_string(),
                step.command().state.to_string(),
            ]
        });
        self.add_table("corrective command", &["ID", "DECIDED", "RULE", "WRITE", "STATE"], rows.collect());
    }

    /// Adds a section with a heading such as `5 findings`.
    fn add_table(&mut self, noun: &str, columns: &[&str], rows: Vec<Vec<String>>) {
        let total = rows.len();
        self.add_section(&count(total, noun));
        if total > 0 {
            self.body.table(columns, rows.into_iter().take(MAX_ROWS));
        }
        if total > MAX_ROWS {
            self.body.prose(format_args!("The first {MAX_ROWS} are listed; a shorter period shows the rest."));
        }
    }

    pub fn render(mut self, format: Format) -> String {
        match format {
            Format::Html => html::render(&self),
            Format::Markdown => {
                self.preface.append(self.body);
                markdown::render(&self.title, &self.preface)
            }
            Format::Json => {
                self.preface.append(self.body);
                let Range { from, to } = self.range;
                let report = serde_json::json!({"title": self.title, "from": from, "to": to, "page": self.preface});
                format!("{report:#}\n")
            }
        }
    }
}

fn health_at(recording: &Recording, time: Time) -> Result<Page> {
    let mut finder = CauseFinder::new(recording);
    let result = recording.read(Scan::state_at(Some(time)), |step| {
        finder.apply(step);
        Ok(())
    })?;
    let health = driftlog_engine::health(&result.state, time);
    let causes = finder.finish(&result, &health, time)?;
    Ok(views::of_health_report(&health, &causes, &result.state, time))
}
