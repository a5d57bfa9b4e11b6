//! A rule's conclusion that a controller has not done what was expected, and the fault that it becomes.

use serde::{Deserialize, Serialize};

use crate::record::lesson::Observed;
use crate::rules::framework::{Context, Fault, join_limited};
use crate::{Name, PastEvent, Span, Time};

/// Nearly every controller reacts within this time. Until it is up, a rule judges nothing.
const USUAL_DELAY: Span = Span::seconds(30);

/// A rule keeps this in a note, so that the finding does not change with what is learned later.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Breach {
    /// The expectation that was not met.
    about: Name,
    reason: Name,
    message: String,
    history: Vec<PastEvent>,
    since: Time,
    found_at: Time,
}

impl Breach {
    /// Also counts the breach, which lists its expectation so that a person can dismiss it.
    pub fn new(cx: &Context, about: &str, reason: &str, message: String) -> Breach {
        cx.learn(about, Observed::Broken);
        let now = cx.now();
        Breach { about: about.into(), reason: reason.into(), message, history: Vec::new(), since: now, found_at: now }
    }

    pub fn since(self, since: Time) -> Breach {
        Breach { since, ..self }
    }

    pub fn citing(mut self, events: impl IntoIterator<Item = PastEvent>) -> Breach {
        self.history.extend(events);
        self
    }
}

/// One fault for all the breaches that nobody has dismissed.
pub(super) fn fault_of<'b>(cx: &Context, breaches: impl Iterator<Item = &'b Breach>, advice: &str) -> Option<Fault> {
    let breaches = Vec::from_iter(breaches.filter(|breach| !cx.is_dismissed(&breach.about)));
    let first = breaches.first()?;
    cx.cite(breaches.iter().flat_map(|breach| breach.history.clone()));

    let message = join_limited(breaches.iter().map(|breach| &breach.message), " ");
    let advice = format!("{advice} If this is by design, run `driftlog dismiss {}`.", cx.topic(&first.about).id());
    // A fault that comes back, as after a pause, gets a whole grace period again.
    let since = breaches.iter().filter(|breach| breach.found_at == cx.now()).map(|breach| breach.since).min();
    Some(Fault::new(&first.reason, message, advice).since(since))
}

/// How long to wait for a reaction before judging, given the longest that such a reaction has taken.
pub(super) fn patience(cx: &Context, slowest: Span) -> Span {
    USUAL_DELAY.min(cx.grace()).max(slowest.times(3))
}

/// The advice to look at the controller, by name if the subject says who writes its status.
pub(super) fn read_the_log_of(controller: Option<&str>) -> String {
    format!("Read the log of {}.", controller.unwrap_or("this kind's controller"))
}

/// The sentence that sums up the precedents, such as `The last 7 such changes reached it within 2s.`
pub(super) fn precedents(count: u32, noun: &str, what_they_did: &str, within: Span) -> String {
    match count {
        1 => format!("The last such {noun} {what_they_did} within {within}."),
        _ => format!("The last {count} such {noun}s {what_they_did} within {within}."),
    }
}
