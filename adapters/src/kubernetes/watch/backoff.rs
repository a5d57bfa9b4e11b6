//! Exponential backoff, with jitter so that the watches do not all reconnect at once.

use std::time::Duration;

const MAX_PAUSE: Duration = Duration::from_secs(10);
/// For a kind that only a pattern asks for. An aggregated API that is down may have dozens of those.
const MAX_PATIENT_PAUSE: Duration = Duration::from_secs(60);
/// `Retry-After` is capped, so that a proxy's mistake cannot stop the recording for a day.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(300);

pub(super) struct Backoff {
    next: Duration,
    max: Duration,
}

impl Backoff {
    /// For retrying after a failure.
    pub fn retrying() -> Backoff {
        Backoff { next: Duration::from_millis(200), max: MAX_PAUSE }
    }

    /// For polling while a kind is missing or forbidden.
    pub fn polling() -> Backoff {
        Backoff { next: Duration::from_secs(1), max: MAX_PAUSE }
    }

    /// Lets the pauses grow longer, or not.
    pub fn set_patient(&mut self, is_patient: bool) {
        self.max = if is_patient { MAX_PATIENT_PAUSE } else { MAX_PAUSE };
    }

    pub async fn wait(&mut self, retry_after: Option<Duration>) {
        tokio::time::sleep(self.pause(retry_after)).await;
    }

    fn pause(&mut self, retry_after: Option<Duration>) -> Duration {
        let pause = self.next.mul_f64(1.0 - fastrand::f64() / 4.0);
        self.next = (self.next * 2).min(self.max);
        pause.max(retry_after.unwrap_or_default().min(MAX_RETRY_AFTER))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pauses_grow_to_a_cap_that_only_the_server_can_lift() {
        let mut backoff = Backoff::polling();
        let pauses: Vec<Duration> = (0..100).map(|_| backoff.pause(None)).collect();
        assert!(pauses[0] <= Duration::from_secs(1) && pauses[..4].is_sorted());
        assert!(pauses[4..].iter().all(|pause| (MAX_PAUSE / 2..=MAX_PAUSE).contains(pause)));
        assert_eq!(backoff.pause(Some(Duration::from_secs(60))), Duration::from_secs(60));
        assert_eq!(backoff.pause(Some(Duration::MAX)), MAX_RETRY_AFTER);
    }
}
