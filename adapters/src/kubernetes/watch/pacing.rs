//! Keeps hundreds of watches from flooding the API server when they all start, or all come back after an outage.

use std::sync::PoisonError;
use std::time::Duration;

use tokio::sync::{Mutex, Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, sleep, sleep_until};

use crate::Error;

/// How many scopes may be listing or opening their watch at once, besides the urgent ones.
pub(crate) const MAX_CONCURRENT_LISTS: usize = 4;
/// How many of those places the custom kinds that have failed before may take.
const MAX_CONCURRENT_RETRIES: usize = 2;
/// The least time between two turns.
const TURN_SPACING: Duration = Duration::from_millis(30);
const MIN_PROBE_PAUSE: Duration = Duration::from_millis(200);
const MAX_PROBE_PAUSE: Duration = Duration::from_secs(5);
/// How long one reflector's check of the server also serves the others.
const CHECK_LIFETIME: Duration = Duration::from_secs(2);

/// The right to list a scope and open its watch. The next reflector goes on when this is dropped.
pub(super) type Turn<'a> = Vec<SemaphorePermit<'a>>;

pub(super) struct Pacer {
    turns: Semaphore,
    retries: Semaphore,
    next_turn: Mutex<Instant>,
    /// When the present outage was noticed, and its first error.
    outage: watch::Sender<Option<(Instant, Error)>>,
    /// Held by the one reflector that is next to try the server during an outage.
    probe: Mutex<()>,
}

impl Pacer {
    pub fn new() -> Pacer {
        Pacer {
            turns: Semaphore::new(MAX_CONCURRENT_LISTS),
            retries: Semaphore::new(MAX_CONCURRENT_RETRIES),
            next_turn: Mutex::new(Instant::now()),
            outage: watch::Sender::new(None),
            probe: Mutex::new(()),
        }
    }

    /// Turns are given in the order in which they are asked for.
    pub async fn turn(&self) -> Turn<'_> {
        let permit = self.turns.acquire().await.ok();
        let mut next_turn = self.next_turn.lock().await;
        sleep_until(*next_turn).await;
        *next_turn = Instant::now() + TURN_SPACING;
        Vec::from_iter(permit)
    }

    /// Fails as soon as there is an outage, so that the scope is reported lost without a request of its own.
    pub async fn turn_unless_down(&self) -> Result<Turn<'_>, Error> {
        let mut outage = self.outage.subscribe();
        let failure = async { outage.wait_for(Option::is_some).await.ok()?.clone() };
        tokio::select! {
            biased;
            Some((_, error)) = failure => Err(error),
            turn = self.turn() => Ok(turn),
        }
    }

    /// For a scope that is reported lost. During an outage those take it in turns to try the server, ever less often.
    pub async fn turn_to_recover(&self) -> Result<Turn<'_>, Error> {
        let mut outage = self.outage.subscribe();
        let Some(began) = outage.borrow().as_ref().map(|(began, _)| *began) else {
            return self.turn_unless_down().await;
        };
        let is_over = async { outage.wait_for(Option::is_none).await.is_ok() };
        let is_next_to_probe = async {
            let _probe = self.probe.lock().await;
            sleep((began.elapsed() / 4).clamp(MIN_PROBE_PAUSE, MAX_PROBE_PAUSE)).await;
        };
        tokio::select! {
            _ = is_over => self.turn_unless_down().await,
            () = is_next_to_probe => Ok(self.turn().await),
        }
    }

    /// For a custom kind that is reported lost while the server is up. Its conversion webhook may hang each request
    /// until the timeout, and many such kinds must not keep the others waiting.
    pub async fn turn_to_retry(&self) -> Result<Turn<'_>, Error> {
        let permit = self.retries.acquire().await.ok();
        let mut turn = self.turn_unless_down().await?;
        turn.extend(permit);
        Ok(turn)
    }

    pub fn is_in_outage(&self) -> bool {
        self.outage.borrow().is_some()
    }

    /// Returns whether the outage is new.
    pub fn begin_outage(&self, error: &Error) -> bool {
        self.outage.send_if_modified(|outage| {
            let is_new = outage.is_none();
            outage.get_or_insert_with(|| (Instant::now(), error.clone()));
            is_new
        })
    }

    /// Returns whether there was an outage.
    pub fn end_outage(&self) -> bool {
        self.outage.send_if_modified(|outage| outage.take().is_some())
    }
}

/// When a check of the server last passed, so that not every reflector has to repeat it.
#[derive(Default)]
pub(super) struct SharedCheck(std::sync::Mutex<Option<Instant>>);

impl SharedCheck {
    pub fn passed_at(&self, time: Instant) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some(time);
    }

    /// Whether it passed a moment ago, and not before `time`.
    pub fn has_passed_since(&self, time: Instant) -> bool {
        let passed = *self.0.lock().unwrap_or_else(PoisonError::into_inner);
        passed.is_some_and(|passed| passed >= time && passed.elapsed() < CHECK_LIFETIME)
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn a_turn_waits_for_a_free_place_and_fails_when_an_outage_begins() {
        let pacer = Pacer::new();
        let mut turns = Vec::new();
        for _ in 0..MAX_CONCURRENT_LISTS {
            turns.push(pacer.turn().await);
        }
        let mut waiting = Box::pin(pacer.turn_unless_down());
        assert!((&mut waiting).now_or_never().is_none());
        assert!(pacer.begin_outage(&Error::Panicked) && !pacer.begin_outage(&Error::Panicked));
        assert!(waiting.await.is_err());

        turns.clear();
        assert!(pacer.turn_to_recover().await.is_ok(), "one scope tries the server during the outage");
        assert!(pacer.end_outage() && pacer.turn_unless_down().await.is_ok());
    }

    #[tokio::test]
    async fn retries_leave_places_for_others() {
        let pacer = Pacer::new();
        let _hanging = [pacer.turn_to_retry().await.unwrap(), pacer.turn_to_retry().await.unwrap()];
        let mut waiting = Box::pin(pacer.turn_to_retry());
        assert!((&mut waiting).now_or_never().is_none());
        assert_eq!(pacer.turns.available_permits(), 2);
    }
}
