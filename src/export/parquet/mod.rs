//! Writes a recording as three Parquet tables: changes, findings and commands.
//!
//! Each table is a folder with one file for each store, so many clusters can be exported to the same place.

mod writer;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use driftlog_engine::{
    Entry, Finding, Noise, Object, ObjectKey, Span, Time, align_redaction, differences, managers_of_change,
};
use driftlog_replay::{ExportFilter, Recording, ReplayResult, ReplayStep, Report, Scan};
use serde_json::json;
use writer::{Cell, ParquetWriter, Type, optional, text, time};

use crate::render::decisions::{Step, steps};

/// Every table starts with these columns, which say what object a row is about.
const OBJECT: [(&str, Type); 6] = [
    ("cluster", Type::Text),
    ("store", Type::Text),
    ("api_group", Type::Text),
    ("kind", Type::Text),
    ("namespace", Type::Text),
    ("name", Type::Text),
];
const CHANGES: [(&str, Type); 9] = [
    ("time", Type::Time),
    ("record", Type::Number),
    ("change", Type::Text),
    ("uid", Type::Text),
    ("resource_version", Type::Text),
    ("user", Type::Text),
    ("managers", Type::Text),
    ("diff", Type::Text),
    ("object", Type::Text),
];
const FINDINGS: [(&str, Type); 10] = [
    ("id", Type::Text),
    ("rule", Type::Text),
    ("reason", Type::Text),
    ("severity", Type::Text),
    ("state", Type::Text),
    ("message", Type::Text),
    ("since", Type::Time),
    ("opened_at", Type::Time),
    ("resolved_at", Type::Time),
    ("seconds", Type::Number),
];
const COMMANDS: [(&str, Type); 10] = [
    ("id", Type::Text),
    ("finding", Type::Text),
    ("rule", Type::Text),
    ("summary", Type::Text),
    ("verb", Type::Text),
    ("state", Type::Text),
    ("decided_at", Type::Time),
    ("sent_at", Type::Time),
    ("approved_by", Type::Text),
    ("body", Type::Text),
];

pub struct ParquetExport<'a> {
    pub folder: &'a Path,
    /// The value of the `cluster` column.
    pub cluster: &'a str,
    /// The value of the `store` column, and the name of each file.
    pub store: &'a str,
    pub filter: &'a ExportFilter,
}

/// How many rows were written to each table.
pub struct RowCounts {
    pub changes: u64,
    pub findings: u64,
    pub commands: u64,
}

/// The latest version of each object, which its next version is compared with.
type LatestVersions = HashMap<ObjectKey, Arc<Object>>;

impl ParquetExport<'_> {
    pub fn write(&self, recording: &Recording) -> Result<(RowCounts, ReplayResult)> {
        let mut changes = self.create("changes", &CHANGES)?;
        let (mut report, result) = self.write_changes(recording, &mut changes)?;
        // A store keeps decisions longer than events, and a finding that began before `since` may end after it.
        if let Recording::Store(_) = recording {
            report = Report::of(recording, Scan::default().until(self.filter.until).with_expired().kinds(|_| false))?.0;
        }

        let end = result.last.unwrap_or(Time::MIN);
        let mut findings = self.create("findings", &FINDINGS)?;
        for finding in report.findings() {
            if self.includes(&finding.subject.key, finding.resolved_at.unwrap_or(end)) {
                findings.push(self.row(&finding.subject.key, finding_cells(finding, end)))?;
            }
        }

        let mut commands = self.create("commands", &COMMANDS)?;
        for step in report.remedies().into_iter().flat_map(steps) {
            if self.includes(&step.remedy.subject.key, step.remedy.decided_at) {
                commands.push(self.row(&step.command().target.key, command_cells(step)))?;
            }
        }

        let rows = RowCounts { changes: changes.finish()?, findings: findings.finish()?, commands: commands.finish()? };
        Ok((rows, result))
    }

    /// Writes one row for each event. Also collects the decisions on the way, since captures can be read only once.
    fn write_changes(&self, recording: &Recording, table: &mut ParquetWriter) -> Result<(Report, ReplayResult)> {
        let mut scan = Scan::default().until(self.filter.until);
        if let Some(since) = self.filter.since {
            scan = scan.after(since - Span::from_micros(1));
        }

        let mut report = Report::default();
        let mut latest = LatestVersions::new();
        let mut written = Ok(());
        let result = recording.read(scan, |step| {
            match step {
                ReplayStep::Start(state, _) => {
                    latest =
                        state.objects().map(|version| (version.object.key().clone(), version.object.clone())).collect();
                }
                ReplayStep::Entry(entry, _) if written.is_ok() => written = self.write_batch(table, entry, &mut latest),
                _ => {}
            }
            report.apply(step);
            Ok(())
        })?;
        written?;
        Ok((report, result))
    }

    fn write_batch(&self, table: &mut ParquetWriter, entry: &Entry, latest: &mut LatestVersions) -> Result<()> {
        for (seq, input) in entry.batch.numbered() {
            let Some(event) = input.as_event() else { continue };
            let object = &event.object;
            let previous = if event.change.removes() {
                latest.remove(object.key());
                None
            } else {
                latest.insert(object.key().clone(), object.clone())
            };
            if !self.includes(object.key(), entry.batch.time) {
                continue;
            }

            let before = previous.map(|previous| align_redaction(&previous, object).value()).transpose()?;
            let mut after = object.value()?;
            let managers = before.as_ref().map(|before| Vec::from_iter(managers_of_change(before, &after)).join(","));
            let diff = before.map(|before| json!(differences(&before, &after, Noise::Hidden)));
            json_patch::merge(&mut after, &json!({"metadata": {"managedFields": null}}));

            let cells = [
                time(entry.batch.time),
                Cell::Number(Some(seq as i64)),
                text(format!("{:?}", event.change).to_lowercase()),
                text(object.uid()),
                text(object.resource_version()),
                optional(event.actor.as_ref()),
                optional(managers),
                optional(diff),
                text(after),
            ];
            table.push(self.row(object.key(), cells))?;
        }
        Ok(())
    }

    fn create(&self, table: &str, columns: &[(&str, Type)]) -> Result<ParquetWriter> {
        let name = self.store.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        ParquetWriter::create(&self.folder.join(table).join(format!("{name}.parquet")), &[&OBJECT, columns].concat())
    }

    fn includes(&self, key: &ObjectKey, time: Time) -> bool {
        let ExportFilter { since, namespaces, .. } = self.filter;
        since.is_none_or(|since| time >= since)
            && (namespaces.is_empty() || namespaces.iter().any(|namespace| *namespace == key.namespace))
            && self.filter.has_kind(&key.kind)
    }

    /// Puts the [`OBJECT`] columns before a table's own cells.
    fn row<const N: usize>(&self, key: &ObjectKey, cells: [Cell; N]) -> impl Iterator<Item = Cell> {
        let object = [
            text(self.cluster),
            text(self.store),
            text(&key.kind.group),
            text(&key.kind.name),
            optional(Some(&key.namespace)),
            text(&key.name),
        ];
        object.into_iter().chain(cells)
    }
}

/// `end` is the end of the recording, up to which an unresolved finding has lasted.
fn finding_cells(finding: &Finding, end: Time) -> [Cell; 10] {
    let Finding { id, rule, reason, severity, state, message, since, opened_at, resolved_at, .. } = finding;
    let seconds = Cell::Number(Some((resolved_at.unwrap_or(end) - *since).micros() / 1_000_000));
    [
        text(id),
        text(rule),
        text(reason),
        text(severity),
        text(state),
        text(message),
        time(*since),
        time(*opened_at),
        time(*resolved_at),
        seconds,
    ]
}

fn command_cells(step: Step) -> [Cell; 10] {
    let remedy = step.remedy;
    let command = step.command();
    [
        text(step.id()),
        optional(remedy.finding.as_ref()),
        text(&remedy.rule),
        text(&remedy.summary),
        text(command.verb),
        text(command.state),
        time(remedy.decided_at),
        time(command.attempts.last().map(|attempt| attempt.at)),
        optional(remedy.approval().map(|review| &review.by)),
        text(&command.body),
    ]
}
