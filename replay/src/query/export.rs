//! Exports a recording as JSON lines in the format of a watch, which driftlog can read again as a capture.
//!
//! Inputs other than object events are written as BOOKMARK lines with a `notice` field, which other tools ignore.

use std::collections::BTreeSet;
use std::io::{self, Write};

use driftlog_engine::{
    Change, CoverageChange, Decision, Event, Input, Kind, KindName, KnownKind, Name, Notice, ObjectKey, Scope,
    Settings, Span, State, Time, WatchStatus,
};
use serde_json::{Value, json};

use crate::capture::INITIAL_EVENTS_END;
use crate::{Error, Recording, ReplayResult, ReplayStep, Report, Result, Scan};

/// Which part of a recording to export. The default is all of it.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ExportFilter {
    /// The start of the period. The export begins with every object as it was then.
    pub since: Option<Time>,
    /// The end of the period.
    pub until: Option<Time>,
    /// The namespaces to export. Empty means all.
    pub namespaces: Vec<String>,
    /// The kinds to export. Empty means all.
    pub kinds: Vec<KindName>,
}

impl ExportFilter {
    /// Whether namespaces or kinds are given. Such an export reads the recording twice, so it cannot read from a pipe.
    pub fn is_filtered(&self) -> bool {
        !self.namespaces.is_empty() || !self.kinds.is_empty()
    }

    /// Whether the filter includes this kind.
    pub fn has_kind(&self, kind: &Kind) -> bool {
        self.kinds.is_empty() || self.kinds.iter().any(|name| name.fits(kind))
    }

    fn matches(&self, key: &ObjectKey) -> bool {
        let namespace = if key.kind.name == "Namespace" { &key.name } else { &key.namespace };
        let is_asked_by_kind = namespace.is_empty() && !self.kinds.is_empty();
        self.has_kind(&key.kind)
            && (self.namespaces.is_empty() || is_asked_by_kind || self.namespaces.iter().any(|n| n == namespace))
    }
}

/// Writes the part of the recording that the filter selects. Returns the number of events written.
///
/// The objects that the selected findings depend on are written too, so replaying the export gives the same findings.
pub fn export(recording: &Recording, filter: &ExportFilter, out: &mut dyn Write) -> Result<(u64, ReplayResult)> {
    let mut exporter = Exporter { filter, evidence: evidence(recording, filter)?, out, events: 0, last: None };
    let mut has_begun = filter.since.is_none();
    let mut scan = Scan::default().until(filter.until);
    if let Some(since) = filter.since {
        scan = scan.after(since - Span::from_micros(1));
    }

    let result = recording.read(scan, |step| {
        let written = match step {
            ReplayStep::Mark(state) => {
                has_begun = true;
                exporter.state(filter.since.unwrap_or_default(), state)
            }
            ReplayStep::Start(state, _) if has_begun => exporter.state(state.time(), state),
            ReplayStep::Entry(entry, state) if has_begun => {
                // Replaying a capture adds its own first entry, with the default settings.
                let is_default_start = entry.batch.seq == 1 && state.ledger().settings() == &Settings::default();
                entry.batch.inputs.iter().try_for_each(|input| match input {
                    Input::Event(event) => exporter.event(entry.batch.time, event, state),
                    Input::Notice(notice) if !is_default_start => exporter.notice(entry.batch.time, notice),
                    _ => Ok(()),
                })
            }
            _ => Ok(()),
        };
        written.map_err(Error::Output)
    })?;

    // A finding can open just because time passes, so the export must say when the period ends.
    if let Some(end) = result.known_until().filter(|end| exporter.last.is_some_and(|last| last < *end)) {
        exporter.bookmark(end, None, Some("end".into())).map_err(Error::Output)?;
    }
    Ok((exporter.events, result))
}

/// The scopes that the rules queried for the findings that the filter selects.
fn evidence(recording: &Recording, filter: &ExportFilter) -> Result<BTreeSet<Scope>> {
    if !filter.is_filtered() {
        return Ok(BTreeSet::new());
    }

    let mut report = Report::default();
    let mut queries = Vec::new();
    recording.read(Scan::default().until(filter.until).kinds(|_| false), |step| {
        report.apply(step);
        let ReplayStep::Entry(entry, _) = step else { return Ok(()) };
        for decision in &entry.decisions {
            if let Decision::Finding(finding) = decision
                && filter.matches(&finding.subject.key)
            {
                queries.extend(finding.evidence.queries.iter().map(|query| (finding.id.clone(), query.clone())));
            }
        }
        Ok(())
    })?;

    let is_in_period = |ended: Option<Time>| ended.is_none_or(|ended| Some(ended) >= filter.since);
    let wanted: BTreeSet<_> =
        report.findings().into_iter().filter(|found| is_in_period(found.resolved_at)).map(|found| &found.id).collect();
    let queries = queries.into_iter().filter(|(finding, _)| wanted.contains(finding));
    Ok(queries
        .map(|(_, query)| Scope::new(query.kind, query.namespace.as_deref().filter(|name| !name.is_empty())))
        .collect())
}

struct Exporter<'a> {
    filter: &'a ExportFilter,
    evidence: BTreeSet<Scope>,
    out: &'a mut dyn Write,
    events: u64,
    /// The time of the last line written.
    last: Option<Time>,
}

impl Exporter<'_> {
    fn keeps(&self, key: &ObjectKey) -> bool {
        self.filter.matches(key) || self.evidence.iter().any(|scope| scope.contains(key))
    }

    /// Whether the export has every object of the kind.
    fn keeps_all(&self, kind: &Kind) -> bool {
        let is_cluster_wide =
            || !self.filter.kinds.is_empty() && KnownKind::of(kind).is_some_and(|known| !known.is_namespaced);
        self.filter.has_kind(kind)
            && (self.filter.namespaces.is_empty() || is_cluster_wide() && kind.name != "Namespace")
            || self.evidence.contains(&Scope::new(kind.clone(), None))
    }

    /// Writes the lines that recreate a state: its settings, objects, coverage and open findings.
    fn state(&mut self, time: Time, state: &State) -> io::Result<()> {
        let ledger = state.ledger();
        if ledger.started().is_none() {
            return Ok(());
        }

        self.notice(time, &Notice::Settings(ledger.settings().clone()))?;
        for version in state.objects() {
            self.event(time, &Event::new(Change::Added, version.object.clone()), state)?;
            if let Some(since) = state.lease_lapsed_since(&version.object) {
                self.notice(time, &Notice::Lapsed { lease: version.object.key().clone(), since })?;
            }
        }

        for (scope, coverage) in ledger.coverage() {
            let api_version = coverage.api_version.clone();
            let message = coverage.message.clone();
            let listed =
                CoverageChange::Listed { api_version: api_version.clone(), version: (*coverage.cursor).into() };
            let changes = match coverage.status {
                WatchStatus::Watching => vec![listed],
                WatchStatus::Captured => vec![CoverageChange::Captured { api_version }],
                WatchStatus::NotInstalled => vec![CoverageChange::NotInstalled],
                _ if coverage.known => vec![listed, CoverageChange::Lost { message }],
                _ => vec![CoverageChange::Lost { message }],
            };
            for sight in changes {
                self.notice(time, &Notice::Sight { scope: scope.clone(), sight })?;
            }
        }

        let carried = ledger.carried(|subject| self.filter.matches(subject));
        if carried.is_empty() { Ok(()) } else { self.notice(time, &Notice::Carried(carried)) }
    }

    fn event(&mut self, time: Time, event: &Event, state: &State) -> io::Result<()> {
        let key = event.object.key();
        if !self.keeps(key) {
            return Ok(());
        }

        let (event_type, inferred) = match event.change {
            Change::Added => ("ADDED", ""),
            Change::Modified => ("MODIFIED", ""),
            Change::Vanished => ("DELETED", r#","inferred":"vanished""#),
            Change::Forgotten => ("DELETED", r#","inferred":"forgotten""#),
            _ => ("DELETED", ""),
        };
        write!(self.out, r#"{{"time":"{time}","type":"{event_type}"{inferred}"#)?;
        if let Some(actor) = &event.actor {
            write!(self.out, r#","actor":{}"#, Value::from(actor.as_str()))?;
        }
        if !(state.ledger().knows(&key.kind, None) && self.keeps_all(&key.kind)) {
            self.out.write_all(br#","partial":true"#)?;
        }
        self.out.write_all(br#","object":"#)?;
        self.out.write_all(&event.object.text())?;
        self.out.write_all(b"}\n")?;

        self.events += 1;
        self.last = Some(time);
        Ok(())
    }

    fn notice(&mut self, time: Time, notice: &Notice) -> io::Result<()> {
        match notice {
            // These concern only the daemon or the store that recorded them.
            Notice::Answer { .. }
            | Notice::Reading(_)
            | Notice::Expired(_)
            | Notice::Lease(_)
            | Notice::Handover { .. }
            | Notice::KindBudget { .. }
            | Notice::Continues(_) => return Ok(()),
            Notice::Lapsed { lease: key, .. } | Notice::Coalesced { object: key, .. } if !self.keeps(key) => {
                return Ok(());
            }
            Notice::Wrote(write) | Notice::Audited { write, .. } if self.filter.is_filtered() => {
                let namespaces = &self.filter.namespaces;
                if !namespaces.is_empty() && !namespaces.iter().any(|namespace| *namespace == write.namespace) {
                    return Ok(());
                }
            }
            Notice::Sight { scope, sight } if !self.keeps_all(&scope.kind) => {
                return match sight {
                    CoverageChange::Listed { api_version, .. } | CoverageChange::Captured { api_version } => {
                        self.coverage_by_namespace(time, scope, api_version)
                    }
                    CoverageChange::Streamed | CoverageChange::NotInstalled => {
                        self.coverage_by_namespace(time, scope, &Name::default())
                    }
                    _ => Ok(()),
                };
            }
            // On replay, the first event of a kind implies this notice.
            Notice::Sight { sight: CoverageChange::Streamed, .. } => return Ok(()),
            Notice::Bookmark(mark) if !self.keeps_all(&mark.scope.kind) => {
                return if mark.initial {
                    self.coverage_by_namespace(time, &mark.scope, &mark.api_version)
                } else {
                    Ok(())
                };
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

    /// Writes in which namespaces the export has every object of a kind, so that a replay does not take the objects
    /// that were filtered out as absent.
    fn coverage_by_namespace(&mut self, time: Time, scope: &Scope, api_version: &Name) -> io::Result<()> {
        let asked = self.filter.namespaces.iter().map(String::as_str).filter(|_| self.filter.has_kind(&scope.kind));
        let cited = self
            .evidence
            .iter()
            .filter(|cited| cited.kind == scope.kind)
            .filter_map(|cited| cited.namespace.as_deref());
        let is_namespaced = KnownKind::of(&scope.kind).is_none_or(|known| known.is_namespaced);
        let within = |namespace: &&str| is_namespaced && scope.namespace.as_ref().is_none_or(|own| own == namespace);
        let scopes: BTreeSet<Scope> =
            asked.chain(cited).filter(within).map(|name| Scope::new(scope.kind.clone(), Some(name))).collect();

        for scope in scopes {
            let notice = Notice::Sight { scope, sight: CoverageChange::Captured { api_version: api_version.clone() } };
            self.bookmark(time, None, Some(serde_json::to_value(notice)?))?;
        }
        Ok(())
    }

    fn bookmark(&mut self, time: Time, object: Option<Value>, notice: Option<Value>) -> io::Result<()> {
        self.last = Some(time);
        let object = object.unwrap_or_else(|| json!({"apiVersion": "driftlog/v1", "kind": "Notice", "metadata": {}}));
        let notice = notice.map(|notice| format!(r#","notice":{notice}"#)).unwrap_or_default();
        writeln!(self.out, r#"{{"time":"{time}","type":"BOOKMARK"{notice},"object":{object}}}"#)
    }
}
