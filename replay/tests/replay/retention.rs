//! Retention removes old events and keeps their decisions, and the store still verifies.

use std::fs;
use std::path::{Path, PathBuf};

use driftlog_engine::{
    Change, CoverageChange, Driver, Event, Input, Noise, Notice, Redactor, Scope, Settings, Span, Started, State, Time,
    View,
};
use driftlog_replay::{Recording, Report, Scan, Verified, current_findings, explain, export_period, verify};
use driftlog_store::{Head, Origin, Store, Tuning, Writer};
use serde_json::{Value, json};

const HOUR: Span = Span::minutes(60);

/// A daemon on a cluster whose registry drifts once an hour, among ConfigMaps that do not compress.
struct Daemon {
    dir: tempfile::TempDir,
    writer: Option<Writer>,
    driver: Driver,
    now: Time,
    rng: fastrand::Rng,
    settings: Settings,
    /// The largest size that the store has had.
    largest: u64,
    crash_at: Option<CrashPoint>,
}

/// The step of an expiry after which the daemon crashes.
#[derive(Clone, Copy, PartialEq)]
enum CrashPoint {
    DigestWritten,
    ExpiryRecorded,
}

fn size(path: &Path) -> u64 {
    fs::read_dir(path).map_or_else(
        |_| fs::metadata(path).map_or(0, |file| file.len()),
        |all| all.map(|entry| size(&entry.unwrap().path())).sum(),
    )
}

fn files(dir: PathBuf) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = fs::read_dir(dir).into_iter().flatten().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

fn event(object: Value) -> Input {
    Event::new(Change::Modified, Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap()).into()
}

impl Daemon {
    fn start(retention: Value) -> Daemon {
        let mut daemon = Daemon {
            dir: tempfile::tempdir().unwrap(),
            writer: None,
            driver: Driver::new(State::default(), 1),
            now: "2026-03-01T00:00:00Z".parse().unwrap(),
            rng: fastrand::Rng::with_seed(1),
            settings: serde_json::from_value(json!({"retention": retention})).unwrap(),
            largest: 0,
            crash_at: None,
        };
        daemon.restart();
        daemon
    }

    fn restart(&mut self) {
        self.writer = None;
        let (writer, recovery) = Writer::open(self.dir.path(), Origin::Live, None, Tuning::default()).unwrap();
        self.driver = Driver::new(recovery.state, writer.next_seq());
        self.writer = Some(writer);
        let sight = CoverageChange::Listed {
            api_version: "imageregistry.operator.openshift.io/v1".into(),
            version: "1".into(),
        };
        self.record(
            Span::seconds(1),
            vec![Notice::Started(Started::current()).into(), Notice::Settings(self.settings.clone()).into()],
        );
        self.record(
            Span::seconds(1),
            vec![Notice::Sight { scope: Scope::new(View::Storage.kind(), None), sight }.into()],
        );
    }

    fn record(&mut self, after: Span, inputs: Vec<Input>) {
        self.now = self.now + after;
        let Some(writer) = &mut self.writer else { return };
        self.driver.feed(self.now, inputs, |entry, state| writer.append(entry, state)).unwrap();
        writer.commit().unwrap();
        self.largest = self.largest.max(size(self.dir.path()));
        while let Some(expiry) = writer.prepare_expiry(self.now, self.driver.state()).unwrap() {
            self.largest = self.largest.max(size(self.dir.path()));
            if self.crash_at != Some(CrashPoint::DigestWritten) {
                self.driver
                    .feed(self.now, vec![Notice::Expired(expiry).into()], |entry, state| writer.append(entry, state))
                    .unwrap();
                writer.commit().unwrap();
            }
            if self.crash_at.take().is_some() {
                self.writer = None;
                return;
            }
            writer.expire(self.driver.state()).unwrap();
        }
    }

    fn registry(&self, spec: &str, status: &str) -> Input {
        event(json!({
            "apiVersion": "imageregistry.operator.openshift.io/v1", "kind": "Config",
            "metadata": {"name": "cluster", "uid": "registry", "resourceVersion": self.now.micros().to_string()},
            "spec": {"managementState": "Managed", "storage": {"swift": {"authURL": spec}}},
            "status": {"storage": {"swift": {"authURL": status}}, "conditions": [{"type": "StorageExists", "status": "True"}]},
        }))
    }

    fn pass_hours(&mut self, hours: usize, noise_bytes: usize) {
        for _ in 0..hours {
            self.record(Span::minutes(20), vec![self.registry("old", "old")]);
            self.record(Span::minutes(10), vec![self.registry("new", "old")]);
            let noise: String = (0..noise_bytes).map(|_| self.rng.alphanumeric()).collect();
            let metadata = json!({"namespace": "default", "name": "noise"});
            self.record(
                Span::minutes(20),
                vec![event(
                    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"noise": noise}}),
                )],
            );
            self.record(Span::minutes(10), vec![self.registry("new", "new")]);
        }
    }

    fn store(&self) -> Store {
        Store::open(self.dir.path()).unwrap()
    }

    fn report(&self) -> Report {
        Report::of(&self.store().into(), Scan::default().with_expired().kinds(|_| false)).unwrap().0
    }

    fn head(&mut self) -> Head {
        self.writer.as_mut().unwrap().mark_head().unwrap()
    }
}

#[track_caller]
fn verified(store: &Store) -> Verified {
    let verified = verify(store, None).unwrap();
    assert!(verified.failure.is_none(), "{verified:#?}");
    verified
}

fn failure(store: &Store, expected: Option<Head>) -> String {
    verify(store, expected).unwrap().failure.map_or("it passed".into(), |failure| failure.message)
}

#[test]
fn the_store_never_outgrows_its_size_and_every_decision_outlives_its_events() {
    let mut daemon = Daemon::start(json!({"maxSize": "1Mi"}));
    daemon.pass_hours(150, 20_000);
    assert!((700_000..=1 << 20).contains(&daemon.largest), "{}", daemon.largest);
    let expired = verified(&daemon.store()).expired.unwrap();
    assert!(expired.decisions > 300 && expired.damage.is_empty(), "{expired:?}");
    assert_eq!(daemon.report().findings().len(), 150);

    let recording = Recording::from(daemon.store());
    let recent = recording.state(Scan::state_at(Some(daemon.now - HOUR))).unwrap();
    assert_eq!((recent.state.objects().count(), recent.caveats(|_| true)), (2, vec![]));
    let gone = recording.state(Scan::state_at(Some(daemon.now - Span::days(5)))).unwrap();
    assert!(gone.state.objects().count() == 0 && gone.caveats(|_| true)[0].contains("before the history"));
}

#[test]
fn an_explanation_is_the_same_after_its_events_have_expired() {
    let mut daemon = Daemon::start(json!({"maxAge": "8h"}));
    daemon.pass_hours(6, 10);
    let explanations = |daemon: &Daemon| {
        let explain_finding = |finding: &&driftlog_engine::Finding| {
            let explanation = explain(&daemon.store().into(), finding.id.as_str()).unwrap().0;
            let began = Vec::from_iter(
                explanation.began.iter().map(|revision| (revision.time, revision.changes(Noise::Hidden))),
            );
            let cited =
                Vec::from_iter(explanation.cited.values().map(|revision| (revision.seq, revision.object.clone())));
            assert!(began[0].1.len() == 1 && !cited.is_empty());
            (explanation.finding, explanation.remedies, explanation.settings, began, cited)
        };
        Vec::from_iter(daemon.report().findings()[..6].iter().map(explain_finding))
    };
    let before = explanations(&daemon);
    daemon.pass_hours(20, 10);
    assert!(verified(&daemon.store()).first.unwrap() > daemon.now - Span::minutes(11 * 60));
    assert_eq!(explanations(&daemon), before);
}

#[test]
fn resolved_findings_are_counted_from_the_summaries_of_digests() {
    let mut daemon = Daemon::start(json!({"maxAge": "4h"}));
    daemon.pass_hours(12, 10);
    daemon.record(Span::minutes(1), vec![daemon.registry("newer", "new")]);
    assert!(verified(&daemon.store()).expired.is_some());
    assert_eq!(daemon.store().saved_summaries().unwrap()[0].segment, 1);
    let (current, _) = current_findings(&daemon.store().into(), None).unwrap();
    assert_eq!((current.report.findings().len(), current.resolved.len()), (1, 12));
}

#[test]
fn decisions_expire_by_their_own_age_and_by_size() {
    let mut aged = Daemon::start(json!({"maxAge": "4h", "auditMaxAge": "12h"}));
    aged.pass_hours(40, 10);
    assert!((12..=15).contains(&aged.report().findings().len()));
    verified(&aged.store());

    let mut small = Daemon::start(json!({"maxAge": "1h", "maxSize": "1Mi"}));
    small.pass_hours(120, 10);
    assert!(size(&small.dir.path().join("audit")) <= (1 << 20) / 3 && small.report().findings().len() < 120);
    verified(&small.store());
}

#[test]
fn a_crash_between_any_two_steps_of_an_expiry_loses_nothing() {
    for step in [CrashPoint::DigestWritten, CrashPoint::ExpiryRecorded] {
        let mut daemon = Daemon::start(json!({"maxAge": "4h"}));
        for _ in 0..3 {
            daemon.crash_at = Some(step);
            while daemon.writer.is_some() {
                daemon.pass_hours(1, 10);
            }
            let before = daemon.report().findings().len();
            verified(&daemon.store());
            daemon.restart();
            assert!(verified(&daemon.store()).expired.is_some());
            assert_eq!(daemon.report().findings().len(), before);
        }
    }
}

#[test]
fn tampering_is_not_mistaken_for_expiry() {
    type Tamper = fn(&Path, &[PathBuf], &[PathBuf]);
    fn reword(file: &Path) {
        let json = String::from_utf8(zstd::decode_all(&fs::read(file).unwrap()[..]).unwrap()).unwrap();
        fs::write(file, zstd::encode_all(json.replace("\"observe\"", "\"enforce\"").as_bytes(), 1).unwrap()).unwrap();
    }
    let cases: [(&str, Tamper); 8] = [
        ("missing", |_, segments, _| fs::remove_file(&segments[0]).unwrap()),
        ("missing from audit/", |_, _, digests| fs::remove_file(&digests[0]).unwrap()),
        ("does not follow the digest before it", |_, _, digests| fs::remove_file(&digests[2]).unwrap()),
        ("does not continue from the digest", |_, _, digests| fs::remove_file(digests.last().unwrap()).unwrap()),
        ("does not follow the digest before it", |_, _, digests| reword(&digests[1])),
        ("is not the one that the log recorded", |_, _, digests| reword(digests.last().unwrap())),
        ("missing from audit/", |dir, _, _| fs::remove_dir_all(dir.join("audit")).unwrap()),
        ("the log does not say that they expired", |dir, segments, _| {
            let mut marker: Value = serde_json::from_slice(&fs::read(dir.join("expired.json")).unwrap()).unwrap();
            marker["segment"] = json!(marker["segment"].as_u64().unwrap() + 1);
            marker["head"] = json!("forged");
            fs::write(dir.join("expired.json"), marker.to_string()).unwrap();
            fs::remove_file(&segments[0]).unwrap();
            fs::remove_dir_all(dir.join("audit")).unwrap();
        }),
    ];
    for (expected, tamper) in cases {
        let mut daemon = Daemon::start(json!({"maxAge": "4h"}));
        daemon.pass_hours(12, 10);
        let dir = daemon.dir.path();
        tamper(dir, &files(dir.join("log")), &files(dir.join("audit")));
        let message = failure(&daemon.store(), None);
        assert!(message.contains(expected), "expected {expected:?}: {message}");
    }
}

#[test]
fn an_expected_head_must_not_be_in_the_expired_part() {
    let mut daemon = Daemon::start(json!({"maxAge": "4h"}));
    let early = daemon.head();
    daemon.pass_hours(12, 10);
    assert!(failure(&daemon.store(), Some(early)).contains("use a later head"));
    let audit_head = verified(&daemon.store()).expired.unwrap().head;
    for head in [Some(daemon.head()), audit_head] {
        assert_eq!(failure(&daemon.store(), head), "it passed");
    }
}

#[test]
fn an_exported_period_verifies_by_itself_with_its_gaps_and_settings() {
    let mut daemon = Daemon::start(json!({"maxAge": "8h"}));
    daemon.pass_hours(4, 10);
    let since = daemon.now + Span::seconds(1);
    daemon.pass_hours(2, 10);
    daemon.settings.guardrails.attempts = 5;
    daemon.restart();
    daemon.pass_hours(10, 10);
    let until = daemon.now;
    let head = daemon.head();
    daemon.pass_hours(4, 10);

    let folder = tempfile::tempdir().unwrap();
    let (copy, summary) = export_period(&daemon.store(), Some(since), Some(until), folder.path()).unwrap();
    let lengths = ["findings", "remedies", "gaps", "settingsChanges", "starts"]
        .map(|list| summary[list].as_array().unwrap().len());
    assert_eq!(lengths, [12, 12, 1, 1, 1]);
    assert_eq!(
        [&summary["settingsAtStart"], &summary["settingsChanges"][0]["settings"]]
            .map(|all| &all["guardrails"]["attempts"]),
        [3, 5]
    );
    let checked = verified(&copy);
    assert!(checked.is_extract && checked.decisions > 0 && checked.expired.unwrap().decisions > 0);
    assert_eq!(failure(&copy, Some(head)), "it passed");
    assert!(!folder.path().join("key").exists());
    assert!(Writer::open(folder.path(), Origin::Live, None, Tuning::default()).is_err());
    assert!(export_period(&daemon.store(), None, None, folder.path()).is_err());

    let mut edited = summary.clone();
    edited["gaps"] = json!([]);
    fs::write(folder.path().join("period.json"), edited.to_string()).unwrap();
    assert!(failure(&copy, None).contains("`gaps`"));
}

#[test]
fn a_crash_loop_evicts_no_history() {
    let mut daemon = Daemon::start(json!({"maxSize": "1Mi"}));
    daemon.pass_hours(3, 50_000);
    for _ in 0..100 {
        daemon.restart();
    }
    assert!(verified(&daemon.store()).expired.is_none());
}
