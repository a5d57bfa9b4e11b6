//! Feeds the engine one batch at a time, answers its requests, and checks each entry that it returns.
//!
//! A case decides exactly which inputs share a batch and uses no store, so this drives the engine and not the daemon's
//! session. The simulation tests the session.

use std::collections::{BTreeMap, VecDeque};
use std::convert::Infallible;

use driftlog_engine::{
    Answer, Batch, Bookmark, CoverageChange, Decision, Driver, Engine, Entry, Input, Kind, Notice, Outcome,
    ReadRequest, Scope, Settings, Started, State, Time, WriteRequest, needs,
};

use super::cluster::Cluster;
use super::expect::DecisionLog;
use super::notation::{api_version_of, start_time};
use super::step::{Reply, WatchReport};

/// No case makes this many requests at one time, so an engine that does is in a loop.
const MAX_REQUESTS_AT_ONCE: usize = 500;

pub struct Harness {
    pub driver: Driver,
    pub cluster: Cluster,
    pub decisions: DecisionLog,
    pub log: Vec<Entry>,
    pub now: Time,
    /// By kind, what its watch last reported.
    pub watches: BTreeMap<String, WatchReport>,
    pub watch_lags: bool,
    pub reads_fail: bool,
    pub replies: VecDeque<Reply>,
    pub has_write_in_flight: bool,
    /// The state that the entries so far lead to, worked out without the rules, as recovery does.
    folded: State,
    next_seq: u64,
    requests: VecDeque<Decision>,
}

impl Harness {
    pub fn new() -> Harness {
        Harness {
            driver: Driver::new(State::default(), 1),
            cluster: Cluster::new(),
            decisions: DecisionLog::default(),
            log: Vec::new(),
            now: start_time(),
            watches: needs(&Settings::default())
                .map(|need| (need.kind.name.to_string(), WatchReport::Listed))
                .collect(),
            watch_lags: false,
            reads_fail: false,
            replies: VecDeque::new(),
            has_write_in_flight: false,
            folded: State::default(),
            next_seq: 1,
            requests: VecDeque::new(),
        }
    }

    pub fn run_timers_before(&mut self, time: Time) {
        while let Some(entry) = self.driver.timer_before(time, &[]) {
            self.now = entry.batch.time;
            self.record(&entry);
            self.answer_requests();
        }
    }

    /// Steps one batch: the events that the watch has to deliver, and then these notices.
    pub fn feed(&mut self, notices: impl IntoIterator<Item = Notice>) {
        let mut inputs = if self.watch_lags { Vec::new() } else { self.cluster.take_events() };
        inputs.extend(notices.into_iter().map(Input::from));
        self.step(inputs);
    }

    fn step(&mut self, inputs: Vec<Input>) {
        let mut entries = Vec::new();
        let Ok(()) = self.driver.feed(self.now, inputs, |entry, _| {
            entries.push(entry.clone());
            Ok::<_, Infallible>(())
        });
        assert!(entries.len() <= 1, "a timer was overdue: {entries:?}");
        for entry in &entries {
            self.record(entry);
        }
    }

    /// Starts again from the stored state, with every watch down.
    pub fn restart(&mut self) {
        self.driver = Driver::new(through_checkpoint(&self.folded), self.next_seq);
        self.has_write_in_flight = false;
        self.requests.clear();

        let settings = self.folded.ledger().settings().clone();
        self.step(vec![Notice::Started(Started::current()).into(), Notice::Settings(settings).into()]);
    }

    /// The notice that the watch of `kind` would send to report this.
    pub fn watch_notice(&self, kind: &str, report: WatchReport) -> Option<Notice> {
        let settings = Settings::default();
        let need = needs(&settings).find(|need| need.kind.name == kind);
        let api_version = need.map(|need| need.kind.api_version(need.version)).or(api_version_of(kind).map(Into::into));
        let api_version = api_version.unwrap_or_else(|| panic!("no rule reads {kind}, and no fixture is one"));
        let version = self.cluster.server.version().to_string();
        let all_namespaces = Scope::new(Kind::of(&api_version, kind), None);

        let change = match report {
            WatchReport::Unknown => return None,
            WatchReport::Bookmark => {
                return Some(Notice::Bookmark(Bookmark::new(all_namespaces, &api_version, &version, true)));
            }
            WatchReport::Streamed => {
                return Some(Notice::Sight { scope: all_namespaces, sight: CoverageChange::Streamed });
            }
            WatchReport::Listed => CoverageChange::Listed { api_version, version: version.into() },
            WatchReport::Resumed => CoverageChange::Resumed,
            WatchReport::NotInstalled => CoverageChange::NotInstalled,
            WatchReport::Forbidden => CoverageChange::Forbidden { message: "forbidden".into() },
            WatchReport::Lost => CoverageChange::Lost { message: "connection reset".into() },
        };
        Some(Notice::Sight { scope: need.map_or(all_namespaces, |need| need.scope()), sight: change })
    }

    /// What the watches report after a restart: the same as before, except that they resume and do not list.
    pub fn resumed_watches(&self) -> Vec<Notice> {
        let after_restart = |report| if report == WatchReport::Listed { WatchReport::Resumed } else { report };
        self.watches.iter().filter_map(|(kind, report)| self.watch_notice(kind, after_restart(*report))).collect()
    }

    pub fn answer_requests(&mut self) {
        for _ in 0..MAX_REQUESTS_AT_ONCE {
            match self.requests.pop_front() {
                Some(Decision::Read(read)) => self.answer_read(&read),
                Some(Decision::Write(write)) => self.answer_write(&write),
                _ => return,
            }
        }
        panic!("the engine does not stop making requests");
    }

    fn answer_read(&mut self, read: &ReadRequest) {
        let mut response = self.cluster.server.read(read);
        if self.reads_fail {
            response.listings = Err("connection refused".into());
        }
        self.feed([Notice::Reading(response)]);
    }

    fn answer_write(&mut self, write: &WriteRequest) {
        let reply = self.replies.pop_front().unwrap_or(Reply::Served);
        match self.serve(write, reply) {
            // The answer arrives before the watch's event does.
            Some(answer) => {
                let notice = Notice::Answer { remedy: write.remedy.clone(), command: write.command, answer };
                self.step(vec![notice.into()]);
            }
            None => self.has_write_in_flight = true,
        }

        if matches!(reply, Reply::CrashBeforeEffect | Reply::CrashBeforeAnswer | Reply::CrashAfterAnswer) {
            self.restart();
            self.feed(self.resumed_watches());
        } else {
            self.feed([]);
        }
    }

    /// Gives the write the effect that `reply` asks for. Returns the answer, if one reaches the engine.
    fn serve(&mut self, write: &WriteRequest, reply: Reply) -> Option<Answer> {
        let timed_out = Answer::new(Outcome::Unknown, None, "timed out");
        match reply {
            Reply::Served | Reply::CrashAfterAnswer => Some(self.cluster.write(write)),
            Reply::Overtaken => {
                self.cluster.server.edit(&write.target.key, |_| {});
                Some(self.cluster.write(write))
            }
            Reply::ServedWithDefaults => {
                let mut defaulted = write.clone();
                for taint in defaulted.body["spec"]["taints"].as_array_mut().unwrap() {
                    taint["effect"] = "NoSchedule".into();
                }
                Some(self.cluster.write(&defaulted))
            }
            Reply::Conflict => Some(Answer::new(Outcome::Conflict, Some(409), "conflict")),
            Reply::NotSent => Some(Answer::new(Outcome::Conflict, None, "not sent")),
            Reply::Refused => Some(Answer::new(Outcome::Refused, Some(403), "denied by policy")),
            Reply::Failed => Some(Answer::new(Outcome::Failed, Some(503), "etcd is unavailable")),
            Reply::TimesOut => Some(timed_out),
            Reply::ServedButTimesOut => {
                self.cluster.write(write);
                Some(timed_out)
            }
            Reply::CrashBeforeAnswer => {
                self.cluster.write(write);
                None
            }
            Reply::CrashBeforeEffect | Reply::Hangs => None,
        }
    }

    /// Checks that the entry depends on nothing but the recorded state, and queues its requests.
    fn record(&mut self, entry: &Entry) {
        self.log.push(entry.clone());
        let repeated = Engine::new(through_checkpoint(&self.folded)).step(entry.batch.clone());
        assert_eq!(repeated.decisions, entry.decisions, "an engine rebuilt from the state decides differently");
        self.folded.apply(entry);
        self.next_seq = entry.end();
        assert!(self.folded == *self.driver.state(), "the entries do not lead to the engine's state after {entry:?}");

        let mut rebuilt = Engine::new(self.folded.clone());
        let idle = rebuilt.step(Batch { seq: entry.end(), time: self.now, inputs: Vec::new() });
        assert_eq!(idle.decisions, [], "evaluating every subject again gives more decisions");
        assert_eq!(rebuilt.next_timer(), self.driver.engine().next_timer(), "a rebuilt engine has other timers");

        for decision in &entry.decisions {
            self.decisions.add(decision, self.now, &self.cluster);
            if matches!(decision, Decision::Read(_) | Decision::Write(_)) {
                self.requests.push_back(decision.clone());
            }
        }
    }
}

/// The state as it would be after being written to a checkpoint and read back.
fn through_checkpoint(state: &State) -> State {
    let ledger = serde_json::from_slice(&serde_json::to_vec(state.ledger()).unwrap()).unwrap();
    State::restore(ledger, state.objects().cloned())
}
