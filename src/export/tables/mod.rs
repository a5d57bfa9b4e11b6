//! A recording as three Parquet tables, one file of each for a store, so that many clusters can share a folder.

mod file;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use driftlog_engine::{Entry, Finding, Object, ObjectKey, Remedy, Time, comparable, managers_of_change};
use driftlog_replay::{Extent, Moment, Noise, Reached, Recording, Report, Scan, differences};
use file::{Cell, TableFile, Type, optional, text, time};
use serde_json::json;

use crate::render::terminal::decisions::steps;

const WHOSE: [(&str, Type); 6] = [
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

pub struct Tables<'a> {
    pub folder: &'a Path,
    pub cluster: &'a str,
    pub store: &'a str,
    pub extent: &'a Extent,
}

impl Tables<'_> {
    /// Returns the numbers of changes, findings and commands.
    pub fn write(&self, recording: &Recording) -> Result<([u64; 3], Reached)> {
        let (mut changes, mut report) = (self.create("changes", &CHANGES)?, Report::default());
        let (mut latest, mut written) = (HashMap::<ObjectKey, Arc<Object>>::new(), Ok(()));
        let mut scan = Scan::default().until(self.extent.until);
        scan =
            self.extent.since.into_iter().fold(scan, |scan, since| scan.after(Time::from_micros(since.micros() - 1)));
        let reached = recording.read(scan, |moment| {
            match moment {
                Moment::Start(state, _) => {
                    latest = state.objects().map(|it| (it.object.key().clone(), it.object.clone())).collect()
                }
                Moment::Entry(entry, _) if written.is_ok() => {
                    written = self.add_changes(&mut changes, entry, &mut latest)
                }
                _ => {}
            }
            report.take(moment);
            Ok(())
        })?;
        written?;
        // Decisions outlive their events, and one that began before `since` may end after it.
        if let Recording::Store(_) = recording {
            report = Report::of(recording, Scan::default().until(self.extent.until).with_expired().kinds(|_| false))?.0;
        }
        let (end, mut findings, mut commands) = (
            reached.last.unwrap_or(Time::MIN),
            self.create("findings", &FINDINGS)?,
            self.create("commands", &COMMANDS)?,
        );
        for finding in
            report.findings().into_iter().filter(|it| self.covers(&it.subject.key, it.resolved_at.unwrap_or(end)))
        {
            findings.push(self.whose(&finding.subject.key).into_iter().chain(finding_row(finding, end)))?;
        }
        for (remedy, index) in
            report.remedies().into_iter().filter(|it| self.covers(&it.subject.key, it.decided_at)).flat_map(steps)
        {
            commands
                .push(self.whose(&remedy.commands[index].target.key).into_iter().chain(command_row(remedy, index)))?;
        }
        Ok(([changes.finish()?, findings.finish()?, commands.finish()?], reached))
    }

    fn create(&self, table: &str, columns: &[(&str, Type)]) -> Result<TableFile> {
        let name = self.store.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
        TableFile::create(&self.folder.join(table).join(format!("{name}.parquet")), &[&WHOSE, columns].concat())
    }

    fn covers(&self, key: &ObjectKey, time: Time) -> bool {
        let Extent { since, namespaces, kinds, .. } = self.extent;
        Some(time) >= *since
            && (namespaces.is_empty() || namespaces.iter().any(|namespace| *namespace == key.namespace))
            && (kinds.is_empty() || kinds.iter().any(|kind| kind.fits(&key.kind)))
    }

    fn whose(&self, key: &ObjectKey) -> [Cell; 6] {
        let namespace = optional(Some(&key.namespace));
        [text(self.cluster), text(self.store), text(&key.kind.group), text(&key.kind.name), namespace, text(&key.name)]
    }

    fn add_changes(
        &self,
        table: &mut TableFile,
        entry: &Entry,
        latest: &mut HashMap<ObjectKey, Arc<Object>>,
    ) -> Result<()> {
        for (seq, event) in entry.batch.numbered().filter_map(|(seq, input)| Some((seq, input.as_event()?))) {
            let (object, key) = (&event.object, event.object.key());
            let previous = match event.change.removes() {
                true => latest.remove(key).filter(|_| false),
                false => latest.insert(key.clone(), object.clone()),
            };
            if !self.covers(key, entry.batch.time) {
                continue;
            }
            let (before, mut after) =
                (previous.map(|it| comparable(&it, object).value()).transpose()?, object.value()?);
            let managers = before.as_ref().map(|before| Vec::from_iter(managers_of_change(before, &after)).join(","));
            let diff = before.map(|before| json!(differences(&before, &after, Noise::Hidden)));
            json_patch::merge(&mut after, &json!({"metadata": {"managedFields": null}}));
            table.push(self.whose(key).into_iter().chain([
                time(entry.batch.time),
                Cell::Number(Some(seq as i64)),
                text(format!("{:?}", event.change).to_lowercase()),
                text(object.uid()),
                text(object.resource_version()),
                optional(event.actor.as_ref()),
                optional(managers),
                optional(diff),
                text(after),
            ]))?;
        }
        Ok(())
    }
}

fn finding_row(finding: &Finding, end: Time) -> [Cell; 10] {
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

fn command_row(remedy: &Remedy, index: usize) -> [Cell; 10] {
    let command = &remedy.commands[index];
    [
        text(remedy.command_id(index)),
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
