//! The silences that are in force: the standing ones, and those of single findings.

use driftlog_engine::{Finding, Id, Ledger, Person, StandingSilence, Time};
use serde::Serialize;

/// One silence. This is also its JSON.
#[derive(Serialize)]
pub struct ListedSilence<'a> {
    /// What `unsilence` takes. For the silence of one finding it is that finding's id.
    pub id: Id,
    /// `None` for the silence of one finding.
    conditions: Option<StandingSilence>,
    /// What it covers, in words.
    pub covers: String,
    /// `None` if it has no end.
    pub until: Option<Time>,
    /// `None` if it is in the configuration.
    pub by: Option<&'a Person>,
    pub reason: &'a str,
    /// The unresolved findings that it hides now.
    pub findings: Vec<&'a Id>,
}

pub fn in_force(ledger: &Ledger, now: Time) -> Vec<ListedSilence<'_>> {
    let silenced = ledger.findings().filter_map(|finding| Some((finding, finding.silence.as_ref()?)));
    let silenced: Vec<(&Finding, _)> = silenced.filter(|(_, silence)| now < silence.until).collect();

    let standing = ledger.silences(now).map(|(silence, by)| {
        let id = silence.id();
        let hidden = silenced.iter().filter(|(_, it)| it.standing.as_ref() == Some(&id));
        let mut conditions = silence.clone();
        conditions.until = None;
        conditions.reason.clear();
        ListedSilence {
            findings: hidden.map(|(finding, _)| &finding.id).collect(),
            id,
            conditions: Some(conditions),
            covers: silence.to_string(),
            until: silence.until,
            by,
            reason: &silence.reason,
        }
    });
    let single = silenced.iter().filter(|(_, it)| it.standing.is_none()).map(|(finding, silence)| ListedSilence {
        id: finding.id.clone(),
        conditions: None,
        covers: format!("one finding of {} on {}", finding.rule, finding.subject.key),
        until: Some(silence.until),
        by: Some(&silence.by),
        reason: &silence.reason,
        findings: vec![&finding.id],
    });
    standing.chain(single).collect()
}
