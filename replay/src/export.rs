//! A recording as watch-event JSON lines.
//!
//! What is not an object event goes out as a BOOKMARK line with a `notice`, which other tools pass over.

use std::collections::BTreeSet;
use std::io::{self, Write};

use driftlog_engine::{
    Change, Event, Input, Kind, Name, Notice, ObjectKey, Scope, Settings, Sight, Span, State, Time, WatchStatus,
};
use serde_json::{Value, json};

use crate::capture::INITIAL_EVENTS_END;
use crate::{Error, KindName, Recording, ReplayResult, ReplayStep, Report, Result, Scan, kinds};

#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportFilter {
    pub since: Option<Time>,
    pub until: Option<Time>,
    /// Empty for all.
    pub namespaces: Vec<String>,
    pub kinds: Vec<KindName>,
}

impl ExportFilter {
    /// A filtered export reads the recording twice.
    pub fn is_filtered(&self) -> bool {
        !self.namespaces.is_empty() || !self.kinds.is_empty()
    }

    /// Whether the kind was asked for, by its name or by naming none.
    pub fn has_kind(&self, kind: &Kind) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|name| name.fits(kind))
    }

    fn has(&self, key: &ObjectKey) -> bool {
        let namespace = if key.kind.name == "Namespace" { &key.name } else { &key.namespace };
        let is_asked_by_kind = namespace.is_empty() && !self.kinds.is_empty();
        self.has_kind(&key.kind)
            && (self.namespaces.is_empty() || is_asked_by_kind || self.namespaces.iter().any(|n| n == namespace))
    }
}

/// Writes the extent, with the state at its start and all that its findings rest on. Returns the events written.
pub fn export(recording: &Recording, extent: &ExportFilter, out: &mut dyn Write) -> Result<(u64, ReplayResult)> {
    let mut exporter = Exporter { extent, evidence: evidence(recording, extent)?, out, events: 0, last: None };
    let (mut scan, mut has_begun) = (Scan::default().until(extent.until), extent.since.is_none());
    if let Some(since) = extent.since {
        scan = scan.after(since - Span::from_micros(1));
    }
    let reached = recording.read(scan, |moment| {
        let written = match moment {
            ReplayStep::Mark(state) => {
                has_begun = true;
                exporter.state(extent.since.unwrap_or_default(), state)
            }
            ReplayStep::Start(state, _) if has_begun => exporter.state(state.time(), state),
            ReplayStep::Entry(entry, state) if has_begun => {
                let is_opening = entry.batch.seq == 1 && state.ledger().settings() == &Settings::default();
                entry.batch.inputs.iter().try_for_each(|input| match input {
                    Input::Event(event) => exporter.event(entry.batch.time, event, state),
                    Input::Notice(notice) if !is_opening => exporter.notice(entry.batch.time, notice),
                    _ => Ok(()),
                })
            }
            _ => Ok(()),
        };
        written.map_err(Error::Output)
    })?;
    // Findings open as time passes, so the file must last as long as the period did.
    if let Some(end) = reached.known_until().filter(|end| exporter.last.is_some_and(|last| last < *end)) {
        exporter.bookmark(end, None, Some("end".into())).map_err(Error::Output)?;
    }
    Ok((exporter.events, reached))
}

fn evidence(recording: &Recording, extent: &ExportFilter) -> Result<BTreeSet<Scope>> {
    if !extent.is_filtered() {
        return Ok(BTreeSet::new());
    }
    let (mut report, mut queries) = (Report::default(), Vec::new());
    recording.read(Scan::default().until(extent.until).kinds(|_| false), |moment| {
        report.apply(moment);
        let ReplayStep::Entry(entry, _) = moment else { return Ok(()) };
        for decision in &entry.decisions {
            match decision {
                driftlog_engine::Decision::Finding(finding) if extent.has(&finding.subject.key) => {
                    queries.extend(finding.evidence.queries.iter().map(|query| (finding.id.clone(), query.clone())));
                }
                _ => {}
            }
        }
        Ok(())
    })?;
    let is_in_period = |ended: Option<Time>| ended.is_none_or(|ended| Some(ended) >= extent.since);
    let wanted: BTreeSet<_> =
        report.findings().into_iter().filter(|found| is_in_period(found.resolved_at)).map(|found| &found.id).collect();
    let queries = queries.into_iter().filter(|(finding, _)| wanted.contains(finding));
    Ok(queries
        .map(|(_, query)| Scope::new(query.kind, query.namespace.as_deref().filter(|name| !name.is_empty())))
        .collect())
}

struct Exporter<'a> {
    extent: &'a ExportFilter,
    evidence: BTreeSet<Scope>,
    out: &'a mut dyn Write,
    events: u64,
    last: Option<Time>,
}

impl Exporter<'_> {
    fn keeps(&self, key: &ObjectKey) -> bool {
        self.extent.has(key) || self.evidence.iter().any(|scope| scope.contains(key))
    }

    fn keeps_all(&self, kind: &Kind) -> bool {
        let is_cluster_wide =
            || !self.extent.kinds.is_empty() && kinds::known(kind).is_some_and(|known| !known.namespaced);
        self.extent.has_kind(kind)
            && (self.extent.namespaces.is_empty() || is_cluster_wide() && kind.name != "Namespace")
            || self.evidence.contains(&Scope::new(kind.clone(), None))
    }

    fn state(&mut self, time: Time, state: &State) -> io::Result<()> {
        let ledger = state.ledger();
        if ledger.started().is_none() {
            return Ok(());
        }
        self.notice(time, &Notice::Settings(ledger.settings().clone()))?;
        state
            .objects()
            .try_for_each(|version| self.event(time, &Event::new(Change::Added, version.object.clone()), state))?;
        for (scope, coverage) in ledger.coverage() {
            let (api_version, message) = (coverage.api_version.clone(), coverage.message.clone());
            let listed = Sight::Listed { api_version: api_version.clone(), version: (*coverage.cursor).into() };
            let sights = match coverage.status {
                WatchStatus::Watching => vec![listed],
                WatchStatus::Captured => vec![Sight::Captured { api_version }],
                WatchStatus::NotInstalled => vec![Sight::NotInstalled],
                _ if coverage.known => vec![listed, Sight::Lost { message }],
                _ => vec![Sight::Lost { message }],
            };
            sights
                .into_iter()
                .try_for_each(|sight| self.notice(time, &Notice::Sight { scope: scope.clone(), sight }))?;
        }
        let carried = ledger.carried(|subject| self.extent.has(subject));
        if carried.findings.is_empty() && carried.memories.is_empty() {
            Ok(())
        } else {
            self.notice(time, &Notice::Carried(carried))
        }
    }

    fn event(&mut self, time: Time, event: &Event, state: &State) -> io::Result<()> {
        let key = event.object.key();
        if !self.keeps(key) {
            return Ok(());
        }
        let (word, inferred) = match event.change {
            Change::Added => ("ADDED", ""),
            Change::Modified => ("MODIFIED", ""),
            Change::Vanished => ("DELETED", r#","inferred":"vanished""#),
            Change::Forgotten => ("DELETED", r#","inferred":"forgotten""#),
            _ => ("DELETED", ""),
        };
        write!(self.out, r#"{{"time":"{time}","type":"{word}"{inferred}"#)?;
        if let Some(actor) = &event.actor {
            write!(self.out, r#","actor":{}"#, Value::from(actor.as_str()))?;
        }
        if !(state.ledger().knows(&key.kind, None) && self.keeps_all(&key.kind)) {
            self.out.write_all(br#","partial":true"#)?;
        }
        (self.events, self.last) = (self.events + 1, Some(time));
        [br#","object":"#, event.object.json(), b"}\n"].iter().try_for_each(|part| self.out.write_all(part))
    }

    fn notice(&mut self, time: Time, notice: &Notice) -> io::Result<()> {
        match notice {
            Notice::Answer { .. }
            | Notice::Reading(_)
            | Notice::Expired(_)
            | Notice::Lease(_)
            | Notice::Continues(_) => return Ok(()),
            Notice::Wrote(wrote) if self.extent.is_filtered() => {
                let namespaces = &self.extent.namespaces;
                if !namespaces.is_empty() && !namespaces.iter().any(|namespace| *namespace == wrote.namespace) {
                    return Ok(());
                }
            }
            Notice::Sight { scope, sight } if !self.keeps_all(&scope.kind) => {
                return match sight {
                    Sight::Listed { api_version, .. } | Sight::Captured { api_version } => {
                        self.narrowed(time, scope, api_version)
                    }
                    Sight::Streamed | Sight::NotInstalled => self.narrowed(time, scope, &Name::default()),
                    _ => Ok(()),
                };
            }
            // The first event of a kind says as much.
            Notice::Sight { sight: Sight::Streamed, .. } => return Ok(()),
            Notice::Bookmark(mark) if !self.keeps_all(&mark.scope.kind) => {
                return if mark.initial { self.narrowed(time, &mark.scope, &mark.api_version) } else { Ok(()) };
            }
            Notice::Bookmark(mark) if mark.scope.namespace.is_none() => {
                let mut metadata = json!({"resourceVersion": mark.version});
                if mark.initial {
                    metadata["annotations"] = json!({INITIAL_EVENTS_END: "true"});
                }
                let object =
                    json!({"apiVersion": mark.api_version, "kind": mark.scope.kind.name, "metadata": metadata});
                return self.bookmark(time, Some(object), None);
            }
            _ => {}
        }
        self.bookmark(time, None, Some(serde_json::to_value(notice)?))
    }

    /// Says in which namespaces the file has all of a kind, so that what was filtered out is not taken as absent.
    fn narrowed(&mut self, time: Time, scope: &Scope, api_version: &Name) -> io::Result<()> {
        let asked = self.extent.namespaces.iter().map(String::as_str).filter(|_| self.extent.has_kind(&scope.kind));
        let cited = self
            .evidence
            .iter()
            .filter(|cited| cited.kind == scope.kind)
            .filter_map(|cited| cited.namespace.as_deref());
        let is_namespaced = kinds::known(&scope.kind).is_none_or(|known| known.namespaced);
        let within = |namespace: &&str| is_namespaced && scope.namespace.as_ref().is_none_or(|own| own == namespace);
        let scopes: BTreeSet<Scope> =
            asked.chain(cited).filter(within).map(|name| Scope::new(scope.kind.clone(), Some(name))).collect();
        scopes.into_iter().try_for_each(|scope| {
            let notice = Notice::Sight { scope, sight: Sight::Captured { api_version: api_version.clone() } };
            self.bookmark(time, None, Some(serde_json::to_value(notice)?))
        })
    }

    fn bookmark(&mut self, time: Time, object: Option<Value>, notice: Option<Value>) -> io::Result<()> {
        self.last = Some(time);
        let object = object.unwrap_or_else(|| json!({"apiVersion": "driftlog/v1", "kind": "Notice", "metadata": {}}));
        let notice = notice.map(|notice| format!(r#","notice":{notice}"#)).unwrap_or_default();
        writeln!(self.out, r#"{{"time":"{time}","type":"BOOKMARK"{notice},"object":{object}}}"#)
    }
}
