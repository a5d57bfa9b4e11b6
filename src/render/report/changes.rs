//! The section of a report that lists what people and automation changed in its period.

use std::collections::BTreeMap;

use anyhow::Result;
use driftlog_engine::Time;
use driftlog_replay::{Edit, EditFeed, Recording, Scan};

use crate::analysis::Filter;
use crate::render::lanes::Range;
use crate::render::page::Page;
use crate::render::text::count;
use crate::render::{changes, edits};

const MAX_CHANGES: usize = 100;

pub(super) fn page(recording: &Recording, range: Range, filter: &Filter) -> Result<Page> {
    let mut latest = BTreeMap::new();
    let mut total = 0;
    let mut keep = |edit: Edit| {
        let row = row(&edit);
        if !edit.is_answer && filter.accepts(&edit.object, row.iter().map(String::as_str)) {
            total += 1;
            latest.insert((edit.time, edit.seq), row);
            if latest.len() > MAX_CHANGES {
                latest.pop_first();
            }
        }
    };
    let mut feed = EditFeed::new(Some(range.from), |_| true);
    recording.read(Scan::default().after(range.from).until(Some(range.to)), |step| {
        feed.apply(step, &mut keep);
        Ok(())
    })?;
    feed.settle(Time::MAX, &mut keep);

    let mut page = Page::default();
    page.heading(count(total, "change"));
    if total > 0 {
        page.table(["TIME", "OBJECT", "CHANGE", "FIRST FIELD"], latest.into_values());
    }
    if total > MAX_CHANGES {
        page.prose(format_args!("These are the last {MAX_CHANGES}; `driftlog changes` lists them all."));
    }
    Ok(page)
}

fn row(edit: &Edit) -> Vec<String> {
    vec![
        edit.time.whole_seconds().to_string(),
        edit.object.to_string(),
        format!("{} {}", edits::verb(edit), edits::by_whom(edit)),
        edit.fields.first().map(changes::phrase).unwrap_or_default(),
    ]
}
