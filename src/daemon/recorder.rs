//! The engine joined to the log. It has no clock and no network, so the daemon and the demo share it.

use driftlog_adapters::Observation;
use driftlog_engine::{
    Change, Decision, Driver, Entry, Event, Expiry, Input, Notice, Scope, Settings, Sight, Span, Started, State, Time,
};
use driftlog_store::{Head, Result, Writer};

/// After an error it must be dropped and the store opened again.
pub struct Recorder {
    driver: Driver,
    writer: Writer,
}

impl Recorder {
    pub fn new(writer: Writer, recovered: State) -> Recorder {
        Recorder { driver: Driver::new(recovered, writer.next_seq()), writer }
    }

    pub fn state(&self) -> &State {
        self.driver.state()
    }

    pub fn writer(&mut self) -> &mut Writer {
        &mut self.writer
    }

    /// When [`Recorder::record`] has work to do even with no input.
    pub fn next_timer(&self) -> Option<Time> {
        self.driver.engine().next_timer().into_iter().chain(self.writer.next_expiry(self.state())).min()
    }

    /// Steps the due timers and then the inputs, and lets old history expire.
    /// Returns the reads and writes to send, each write on disk by then.
    pub fn record(&mut self, now: Time, inputs: Vec<Input>, mut each: impl FnMut(&Entry)) -> Result<Vec<Decision>> {
        let mut requests = self.feed(now, inputs, &mut each)?;
        while let Some(expiry) = self.writer.prepare_expiry(now, self.driver.state())? {
            log_expiry(&expiry, self.state().ledger().expired());
            requests.extend(self.feed(now, vec![Notice::Expired(expiry).into()], &mut each)?);
            self.writer.expire(self.driver.state())?;
        }
        if requests.iter().any(|request| matches!(request, Decision::Write(_))) {
            self.writer.commit()?;
        }
        Ok(requests)
    }

    fn feed(&mut self, now: Time, inputs: Vec<Input>, each: &mut impl FnMut(&Entry)) -> Result<Vec<Decision>> {
        // Equal times would merge two batches into one when an export is replayed.
        let time = now.max(self.state().time() + Span::from_micros(1));
        let (writer, mut requests) = (&mut self.writer, Vec::new());
        self.driver.feed(time, inputs, |entry, state| {
            writer.append(entry, state)?;
            each(entry);
            let is_request = |decision: &&Decision| matches!(decision, Decision::Read(_) | Decision::Write(_));
            requests.extend(entry.decisions.iter().filter(is_request).cloned());
            Ok::<_, driftlog_store::Error>(())
        })?;
        Ok(requests)
    }

    pub fn close(self) -> Result<Head> {
        self.writer.close(self.driver.state())
    }
}

fn log_expiry(expiry: &Expiry, last: Option<&Expiry>) {
    let (until, reason) = (expiry.until.whole_seconds(), &expiry.reason);
    if last.is_some_and(|last| last.segment == expiry.segment) {
        tracing::info!("the oldest decisions expire, by {reason}");
    } else {
        tracing::info!(audit_head = %expiry.audit_head, "events up to {until} expire, by {reason}; their decisions are kept");
    }
}

/// The batch that every run begins with.
pub fn opening(settings: &Settings) -> Vec<Input> {
    vec![Notice::Started(Started::current()).into(), settings_input(settings)]
}

/// Redaction patterns are left out, since they can give away what they hide.
pub fn settings_input(settings: &Settings) -> Input {
    let mut recorded = settings.clone();
    recorded.redact = Default::default();
    Notice::Settings(recorded).into()
}

/// Whether [`inputs_of`] compares it with the state, which must then hold every input before it.
pub fn is_compared(observation: &Observation) -> bool {
    matches!(observation, Observation::Listed { .. } | Observation::Sight { .. })
}

pub fn inputs_of(observation: Observation, state: &State) -> Vec<Input> {
    let (events, scope, sight) = match observation {
        Observation::Event(event) => return vec![event.into()],
        Observation::Bookmark(bookmark) => return vec![Notice::Bookmark(bookmark).into()],
        Observation::Listed { scope, api_version, version, objects } => {
            (state.differences(&scope, objects), scope, Sight::Listed { api_version, version })
        }
        // The scope must be watched again before its events can move the cursor.
        Observation::Resumed { scope, missed } => {
            let resumed = Notice::Sight { scope, sight: Sight::Resumed };
            return std::iter::once(resumed.into()).chain(missed.into_iter().map(Input::from)).collect();
        }
        Observation::Sight { scope, sight: Sight::NotInstalled } => {
            (state.differences(&scope, Vec::new()), scope, Sight::NotInstalled)
        }
        Observation::Sight { scope, sight: Sight::Unwatched } => (forgotten(&scope, state), scope, Sight::Unwatched),
        Observation::Sight { scope, sight } => (Vec::new(), scope, sight),
        _ => return Vec::new(),
    };
    events.into_iter().map(Input::from).chain([Notice::Sight { scope, sight }.into()]).collect()
}

/// The objects of a scope that no other scope goes on watching.
fn forgotten(scope: &Scope, state: &State) -> Vec<Event> {
    let others: Vec<&Scope> =
        state.ledger().coverage().map(|(other, _)| other).filter(|other| *other != scope).collect();
    let objects = state.select(&scope.into()).into_iter().map(|version| &version.object);
    let unwatched = objects.filter(|object| !others.iter().any(|other| other.contains(object.key())));
    unwatched.map(|object| Event::new(Change::Forgotten, object.clone())).collect()
}
