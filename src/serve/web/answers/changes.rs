//! A page of the feed of changes, newest first.

use anyhow::Result;
use serde_json::{Value, json};

use crate::serve::web::Timeline;
use crate::serve::web::parameters::Parameters;

const MAX_CHANGES: usize = 200;

/// `answers=true` also lists what controllers did in answer to other changes.
pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let filter = asked.filter();
    let moment = asked.moment()?;
    let offset = asked.offset()?;
    let limit = asked.required::<usize>("limit")?.min(MAX_CHANGES);
    let lists_answers = asked.optional("answers")?.unwrap_or(false);
    site.with_index(|index| {
        let mut passing = index.feed.newest_first();
        passing.retain(|change| moment.is_none_or(|at| change.time <= at.micros()) && change.passes(&filter));
        let (listed, answers): (Vec<_>, Vec<_>) = passing.into_iter().partition(|it| lists_answers || !it.is_answer);
        Ok(json!({
            "changes": Vec::from_iter(listed.iter().skip(offset).take(limit)),
            "offset": offset,
            "limit": limit,
            "total": listed.len(),
            "hiddenAnswers": answers.len(),
            "routine": index.feed.routine_count(),
        }))
    })
}
