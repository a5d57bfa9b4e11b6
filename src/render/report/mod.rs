//! One finding or one period, as a document to attach to a ticket or to paste into a post-mortem.

mod html;

use anyhow::Result;
use driftlog_engine::{Finding, Time};
use driftlog_replay::{Chart, Gap, Recording, Scan, Story, explain};

use crate::render::lanes::{Choice, Range, Sketch, is_snapshot, sketches};
use crate::render::page::{Page, markdown, object, story, views};
use crate::render::terminal::{count, decisions, printable};

const WIDTH: u32 = 800;
const MOST_LANES: usize = 40;
const MOST_STORIES: usize = 20;
const MOST_LISTED: usize = 50;
const MOST_ROWS: usize = 500;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Html,
    Markdown,
    Json,
}

pub struct Report {
    title: String,
    range: Range,
    preface: Page,
    lanes: Vec<Sketch>,
    gaps: Vec<Gap>,
    body: Page,
}

impl Report {
    pub fn of_story(chart: &Chart, story: &Story, warnings: &[String]) -> Report {
        let (first, last) = chart.span().unwrap_or((Time::MIN, Time::MIN));
        let (title, from, to) = match (&story.finding, story.remedies.first()) {
            (Some(it), _) => (format!("{} on {}", it.reason, it.subject.key), it.since, it.resolved_at.unwrap_or(last)),
            (None, Some(it)) => (format!("Upkeep of {}", it.subject.key), it.decided_at, it.decided_at),
            (None, None) => (String::new(), first, last),
        };
        let choice = Choice { pinned: story::objects_of(story), ..Choice::default() };
        let mut report = Report::new(chart, &title, Range::around(from, to, last), warnings);
        report.lanes = sketches(chart, report.range, &choice, WIDTH, choice.pinned.len()).0;
        report.body = story::tell(story, last, MOST_LISTED);
        report.section("The evidence, as it was recorded");
        for cited in story.cited.values().take(MOST_LISTED) {
            let title =
                format!("{}, version {} (record {})", cited.object.key(), cited.object.resource_version(), cited.seq);
            report.body.listing(title, &object::yaml(&cited.object).unwrap_or_else(|error| error.to_string()));
        }
        report
    }

    pub fn of_range(chart: &Chart, recording: &Recording, range: Range, warnings: &[String]) -> Result<Report> {
        let title = format!("From {} to {}", range.from.whole_seconds(), range.to.whole_seconds());
        let mut report = Report::new(chart, &title, range, warnings);
        let (lanes, all) = sketches(chart, range, &Choice::default(), WIDTH, MOST_LANES);
        report
            .preface
            .field("Objects", format_args!("{all}, of which the timeline draws the {} that matter most", lanes.len()));
        report.lanes = lanes;
        let mut findings = chart.report().findings();
        findings.retain(|it| it.since <= range.to && it.resolved_at.is_none_or(|end| end >= range.from));
        report.add_findings(&findings);
        report.add_commands(chart);
        report.section(&format!("Failing at {}", range.to.whole_seconds()));
        report.body.append(views::of_health(&recording.state(Scan::state_at(Some(range.to)))?.state, range.to, None));
        findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
        for finding in findings.iter().take(MOST_STORIES) {
            let (story, reached) = explain(recording, &finding.id.to_string())?;
            report.body.blank();
            report.body.append(story::tell(&story, reached.last.unwrap_or(range.to), MOST_LISTED));
        }
        if findings.len() > MOST_STORIES {
            report.body.prose(format_args!(
                "Only the {MOST_STORIES} gravest are told here; `driftlog report ID` tells any other."
            ));
        }
        Ok(report)
    }

    fn new(chart: &Chart, title: &str, range: Range, warnings: &[String]) -> Report {
        let mut gaps = chart.gaps();
        gaps.retain(|gap| gap.from <= range.to && gap.to.is_none_or(|end| end >= range.from));
        let mut preface = Page::default();
        preface.field("Period", format_args!("{} to {}", range.from.whole_seconds(), range.to.whole_seconds()));
        preface.field("Made by", concat!("driftlog ", env!("CARGO_PKG_VERSION")));
        if is_snapshot(chart) {
            preface
                .field("Inferred", "This is one snapshot. Earlier times come from conditions, Events and ReplicaSets.");
        }
        for gap in gaps.iter().take(MOST_LISTED) {
            let end = gap.to.map_or("the end".into(), |to| to.whole_seconds().to_string());
            preface.field("Not recorded", format_args!("{} to {end}: {}", gap.from.whole_seconds(), gap.reason));
        }
        warnings.iter().for_each(|warning| preface.field("Warning", warning));
        Report { title: printable(title).into(), range, preface, lanes: Vec::new(), gaps, body: Page::default() }
    }

    fn section(&mut self, title: &str) {
        self.body.blank();
        self.body.heading(title);
    }

    fn add_findings(&mut self, findings: &[&Finding]) {
        let rows = findings.iter().map(|it| {
            let end = it.resolved_at.map_or(it.state.to_string(), |at| at.whole_seconds().to_string());
            let (since, subject) = (it.since.whole_seconds().to_string(), it.subject.key.to_string());
            vec![it.id.to_string(), it.severity.to_string(), it.reason.to_string(), subject, since, end]
        });
        self.add_table("finding", ["ID", "SEVERITY", "REASON", "SUBJECT", "SINCE", "UNTIL"], rows.collect());
    }

    fn add_commands(&mut self, chart: &Chart) {
        let mut remedies = chart.report().remedies();
        remedies.retain(|remedy| (self.range.from..=self.range.to).contains(&remedy.decided_at));
        let rows = remedies.into_iter().flat_map(decisions::steps).map(|(remedy, index)| {
            let (decided, action) = (remedy.decided_at.whole_seconds(), decisions::action(&remedy.commands[index]));
            vec![
                remedy.command_id(index).to_string(),
                decided.to_string(),
                remedy.rule.to_string(),
                action,
                remedy.commands[index].state.to_string(),
            ]
        });
        self.add_table("command", ["ID", "DECIDED", "RULE", "ACTION", "STATE"], rows.collect());
    }

    fn add_table<const N: usize>(&mut self, noun: &str, columns: [&str; N], rows: Vec<Vec<String>>) {
        let all = rows.len();
        self.section(&count(all, noun));
        if all > 0 {
            self.body.table(columns, rows.into_iter().take(MOST_ROWS));
        }
        if all > MOST_ROWS {
            self.body.prose(format_args!("The first {MOST_ROWS} are listed; a shorter period shows the rest."));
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
                let (from, to) = (self.range.from, self.range.to);
                let report = serde_json::json!({"title": self.title, "from": from, "to": to, "page": self.preface});
                format!("{report:#}\n")
            }
        }
    }
}
