//! One finding, one failing object or one period, as a document to attach to a ticket or to paste into a post-mortem.

mod changes;
mod html;

use std::cmp::Reverse;
use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use driftlog_engine::{Finding, ObjectKey, Span, State};
use driftlog_replay::{Chart, Explanation, Gap, ReplayResult, explain_each};

use super::decisions;
use super::lanes::{self, DrawnLanes, Focus, Range, Selection, Window};
use super::page::{Page, explanation, markdown, object, views, why};
use super::text::{count, printable};
use crate::analysis::{Filter, Moment, Source, limits};

/// A failure's cause is looked for in the period and this long before it.
const CAUSE_LOOKBACK: Span = Span::days(1);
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
    lanes: DrawnLanes,
    gaps: Vec<Gap>,
    body: Page,
}

/// The recording that a report is of.
#[derive(Clone, Copy)]
pub struct Basis<'a> {
    pub source: &'a Arc<Source>,
    pub chart: &'a Chart,
    /// What could not be read.
    pub warnings: &'a [String],
}

impl IncidentReport {
    /// Builds the report for a finding or a corrective command. `result` is the one that came with its explanation.
    pub fn of_explanation(basis: Basis, explained: &Explanation, result: &ReplayResult) -> IncidentReport {
        let title = match (&explained.finding, explained.remedies.first()) {
            (Some(finding), _) => format!("{} on {}", finding.reason, finding.subject.key),
            (None, remedy) => remedy.map(|remedy| format!("Upkeep of {}", remedy.subject.key)).unwrap_or_default(),
        };
        let focus = Focus::of_explanation(basis.chart, explained);
        let mut report = IncidentReport::new(basis, &result.state, &title, focus.range);
        report.preface.fields("Warning", basis.warnings);
        report.draw(basis.chart, &Selection::Only(&focus.objects));
        report.body = explanation::page(explained, result, MAX_LISTED);

        report.add_section("The evidence, as it was recorded");
        for cited in explained.cited.values().take(MAX_LISTED) {
            let title =
                format!("{}, version {} (record {})", cited.object.key(), cited.object.resource_version(), cited.seq);
            report.body.listing(title, &object::whole_yaml(&cited.object).unwrap_or_else(|error| error.to_string()));
        }
        report
    }

    /// Builds the report that says why an object is failing at a moment.
    pub fn of_object(basis: Basis, moment: &Moment, subject: &ObjectKey) -> Result<IncidentReport> {
        let answer = moment.why(subject)?;
        let focus = Focus::of_why(basis.chart, &answer, moment.time);
        let title = format!("{subject} at {}", moment.time.whole_seconds());
        let mut report = IncidentReport::new(basis, moment.state(), &title, focus.range);
        report.draw(basis.chart, &Selection::Only(&focus.objects));
        report.body = why::page(&answer, moment)?;
        report.add_limits(basis, moment);
        Ok(report)
    }

    /// Builds the report for a period, with only what passes the filter.
    pub fn of_range(basis: Basis, range: Range, filter: &Filter) -> Result<IncidentReport> {
        // The changes and the causes each take a pass over the period, so those two run side by side.
        let recording = &basis.source.recording;
        let has_changes = !lanes::is_snapshot(basis.chart);
        std::thread::scope(|scope| {
            let changes = scope.spawn(|| has_changes.then(|| changes::page(recording, range, filter)).transpose());
            IncidentReport::with_changes(basis, range, filter, || {
                changes.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    fn with_changes(
        basis: Basis,
        range: Range,
        filter: &Filter,
        changes: impl FnOnce() -> Result<Option<Page>>,
    ) -> Result<IncidentReport> {
        let moment = Moment::read(basis.source, range.to, Some(range.from - CAUSE_LOOKBACK))?;
        let title = format!("From {} to {}", range.from.whole_seconds(), range.to.whole_seconds());
        let mut report = IncidentReport::new(basis, moment.state(), &title, range);
        report.preface.fields("Filter", filter.describe().map(|scope| format!("only {scope}")));
        report.draw(basis.chart, &Selection::Filtered { filter, pinned: &[] });

        let inferred = if moment.inferred_from.is_some() { ", inferred" } else { "" };
        report.preface.blank();
        report.preface.heading(format_args!("Failing at {}{inferred}", range.to.whole_seconds()));
        report.preface.fields("Inferred", moment.inference_notice());
        report.preface.append(views::of_health(&moment, filter)?);

        let mut findings = basis.chart.report().findings();
        findings
            .retain(|finding| range.overlaps(finding.since, finding.resolved_at) && filter.accepts_finding(finding));
        report.add_findings(&findings);
        report.add_commands(basis.chart, &findings, filter);
        if let Some(changes) = changes()? {
            report.body.blank();
            report.body.append(changes);
        }
        report.add_limits(basis, &moment);

        findings.sort_by_key(|finding| Reverse(finding.severity));
        let ids = Vec::from_iter(findings.iter().take(MAX_EXPLAINED).map(|finding| finding.id.as_str()));
        if !ids.is_empty() {
            let (explanations, result) = explain_each(&basis.source.recording, &ids)?;
            for explained in &explanations {
                report.body.blank();
                report.body.append(explanation::page(explained, &result, MAX_LISTED));
            }
        }
        if findings.len() > MAX_EXPLAINED {
            report.body.prose(format_args!(
                "Only the {MAX_EXPLAINED} most severe findings are explained; for another, run `driftlog report ID`."
            ));
        }
        Ok(report)
    }

    fn new(Basis { source, chart, .. }: Basis, state: &State, title: &str, range: Range) -> IncidentReport {
        let mut gaps = chart.gaps();
        gaps.retain(|gap| range.overlaps(gap.from, gap.to));

        let mut preface = Page::default();
        preface.field("Cluster", source.cluster(state).unwrap_or("not named in the recording".into()));
        preface.field(source.noun(), source.name());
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
        let title = printable(title).into();
        IncidentReport { title, range, preface, lanes: DrawnLanes::default(), gaps, body: Page::default() }
    }

    fn draw(&mut self, chart: &Chart, selection: &Selection) {
        self.lanes =
            lanes::draw(chart, self.range, selection, Window { offset: 0, limit: MAX_LANES, width: LANE_WIDTH });
    }

    fn add_limits(&mut self, basis: Basis, moment: &Moment) {
        let limits = limits::at(moment, basis.chart, basis.warnings);
        if !limits.is_empty() {
            self.add_section("What driftlog could not see");
            limits.into_iter().for_each(|limit| self.body.field(limit.label, limit.text));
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

    fn add_commands(&mut self, chart: &Chart, findings: &[&Finding], filter: &Filter) {
        let listed: HashSet<_> = findings.iter().map(|finding| &finding.id).collect();
        let mut remedies = chart.report().remedies();
        remedies.retain(|remedy| filter.accepts_remedy(remedy, &listed) && self.range.contains(remedy.decided_at));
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
