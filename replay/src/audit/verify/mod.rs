//! Verifies a store: checks its hash chain, and derives every decision again from the recorded inputs.

mod decisions;
mod expired;
mod failure;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use decisions::DecisionCheck;
use driftlog_engine::Time;
use driftlog_store::{Cursor, Damage, Head, Item, Origin, Selection, Store};
use expired::DigestCheck;
pub use expired::Expired;
pub use failure::Failure;
use failure::Verdict;
use serde::Serialize;

use super::period;
use crate::Result;
use crate::query::state::read_ahead::{DecodedItem, Parsing, read_ahead};

/// The outcome of [`verify`]. If there is a failure, the other fields cover the log up to it.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Verified {
    /// The end of the hash chain.
    pub head: Option<Head>,
    /// The time of the first entry that has not expired.
    pub first: Option<Time>,
    /// The time of the last entry.
    pub last: Option<Time>,
    /// The number of records that were checked.
    pub records: u64,
    /// The number of decisions that were derived again and found to match.
    pub decisions: u64,
    /// The number of decisions that another version of a rule made, by rule and version. These cannot be derived again.
    pub other_versions: BTreeMap<String, u64>,
    /// The part of the history whose events retention has removed, if there is one.
    pub expired: Option<Expired>,
    /// The earlier store that this one continues.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub continues: Option<driftlog_engine::Predecessor>,
    /// The store is an exported period, so what came before and after it cannot be checked.
    pub is_extract: bool,
    /// The first thing that is wrong, or `None` if the store passed.
    pub failure: Option<Failure>,
}

/// Verifies the store. A store that was tampered with is not an error: see [`Verified::failure`].
///
/// `expected` is a head that was noted down earlier. The log must still contain it, which shows that the log was not
/// truncated or rewritten since.
pub fn verify(store: &Store, expected: Option<Head>) -> Result<Verified> {
    loop {
        let before = store.expired()?;
        let verified = verify_once(store, expected)?;
        // A running daemon can expire a segment while it is being verified, so such a failure is retried.
        if verified.failure.is_none() || store.expired()? == before {
            return Ok(verified);
        }
    }
}

#[derive(Default)]
struct Verifier {
    decisions: DecisionCheck,
    digests: DigestCheck,
    /// The head before the first whole segment, once that is reached.
    start: Option<Head>,
    /// The expected head, until the log reaches it.
    unseen_head: Option<Head>,
}

fn verify_once(store: &Store, expected: Option<Head>) -> Result<Verified> {
    let mut cursor = store.read(Selection::default().with_expired())?;
    let period_summary = store.period()?;
    let is_extract = period_summary.is_some();

    let mut verifier = Verifier { unseen_head: expected, ..Verifier::default() };
    let mut verdict = read_ahead(&mut cursor, Parsing::Eager, |items| -> Result<Verdict> {
        for DecodedItem { item, head, .. } in items {
            match verifier.check_item(item?, store) {
                Ok(()) => verifier.advance_to(head),
                failed => return Ok(failed),
            }
        }
        Ok(Ok(()))
    })?;
    verdict = verdict.and_then(|()| verifier.check_end(&cursor, store, is_extract));

    if verdict.is_ok()
        && let Some(text) = period_summary
        && let Some(message) = period::check_summary(store, &text)?
    {
        verdict = Err(Failure { record: None, message });
    }
    Ok(Verified {
        failure: verdict.err(),
        expired: verifier.digests.summary(),
        is_extract,
        ..verifier.decisions.verified
    })
}

impl Verifier {
    fn check_item(&mut self, item: Item, store: &Store) -> Verdict {
        match item {
            Item::Checkpoint(checkpoint) => {
                if let Some((extent, head)) = &checkpoint.digest {
                    self.compare_with_expected(*head);
                    return self.digests.check_digest(extent, *head, &store.manifest().id);
                }
                if self.start.is_none() {
                    self.start = Some(checkpoint.previous);
                    self.digests.check_log_follows(checkpoint.previous)?;
                    self.digests.check_expiry(checkpoint.state.ledger().expired())?;
                }
                self.decisions.checkpoint(checkpoint)
            }
            Item::Entry(entry) if self.start.is_none() => {
                self.digests.count(&entry);
                Ok(())
            }
            Item::Entry(entry) => self.digests.check_entry(&entry).and_then(|()| self.decisions.entry(entry)),
            Item::Damage(damage) => check_damage(&damage, store),
            _ => Ok(()),
        }
    }

    fn advance_to(&mut self, head: Option<Head>) {
        if let Some(head) = head {
            self.decisions.verified.head = Some(head);
            self.compare_with_expected(head);
        }
    }

    fn compare_with_expected(&mut self, head: Head) {
        if self.unseen_head == Some(head) {
            self.unseen_head = None;
        }
    }

    fn check_end(&mut self, cursor: &Cursor, store: &Store, is_extract: bool) -> Verdict {
        self.advance_to(cursor.head());
        let start = self.start.map_or(u64::MAX, |head| head.seq());
        let end = self.decisions.verified.head.map_or(0, |head| head.seq());
        match self.start {
            // An exported period or an S3 archive has no digests for the time before it began.
            _ if is_extract || matches!(store.archived_from(), Ok(Some(2..))) => {}
            Some(start) => self.digests.check_missing_records_expired(start)?,
            None => {
                return Err(Failure { record: None, message: "the store has no log: its segments are gone".into() });
            }
        }

        if let Some(seq) = self.unseen_head.map(|head| head.seq()) {
            let message = if seq <= start {
                "it is in the expired or absent part of the log, so its hash cannot be checked; use a later head".into()
            } else if end < seq {
                format!("the log ends earlier, at record {end}: it was cut short")
            } else {
                "the log does not have the expected hash here: it was rewritten, or it is another store".into()
            };
            return Err(Failure::at(seq, message));
        }
        if let Some(damage) = cursor.cut_short() {
            return check_damage(&damage, store);
        }

        // A daemon's store always ends in an open segment. Only a copy ends in a sealed one.
        let is_copy = is_extract || matches!(store.archived_from(), Ok(Some(_)));
        if let Some(next) = cursor.successor().filter(|next| !is_copy && !is_being_started(next, store)) {
            let hint = "a crash can also cause this; the daemon repairs it when it next starts";
            return Err(Failure::at(end + 1, format!("{} is missing after a sealed segment ({hint})", next.display())));
        }
        Ok(())
    }
}

/// Polls for long enough that a running daemon can finish one write.
fn happens_soon(has_happened: impl Fn() -> bool) -> bool {
    (0..10).any(|_| {
        std::thread::sleep(Duration::from_millis(20));
        has_happened()
    })
}

fn is_being_started(segment: &Path, store: &Store) -> bool {
    happens_soon(|| store.size_of(&segment.with_extension("tmp")).or(store.size_of(segment)).is_some())
}

/// All damage is a failure, except for an incomplete last record that a running daemon is still writing.
fn check_damage(damage: &Damage, store: &Store) -> Verdict {
    let has_grown = || store.size_of(&damage.path).is_some_and(|bytes| bytes > damage.bytes.end);
    if damage.is_torn_tail && happens_soon(has_grown) {
        return Ok(());
    }
    let hint = if damage.is_torn_tail && store.manifest().origin != Origin::Import {
        " (a crash can also cause this; the daemon moves the incomplete record aside when it next starts)"
    } else {
        ""
    };
    Err(Failure { record: Some(damage.after_seq + 1), message: format!("{damage}{hint}") })
}
