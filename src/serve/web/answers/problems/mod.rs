//! The overview: what is failing and what was found at one moment, worst first, and what could not be seen.

mod headline;
mod list;

use std::collections::HashSet;

use anyhow::Result;
use driftlog_engine::{ObjectKey, Remedy};
use list::Problems;
use serde_json::{Value, json};

use super::command;
use crate::analysis::{Filter, Moment, limits};
use crate::render::text::printable;
use crate::render::{alerts, changes, health};
use crate::serve::web::Timeline;
use crate::serve::web::index::Index;
use crate::serve::web::parameters::Parameters;
use crate::serve::web::summaries::{name, names};

/// How many problems one answer describes. The page asks again for the next ones.
const PAGE_LENGTH: usize = 40;
const MAX_WAITING: usize = 10;
const MAX_UPGRADES: usize = 10;
const MAX_ALERTS: usize = 20;

pub fn json(site: &Timeline, asked: Parameters) -> Result<Value> {
    let filter = asked.filter();
    let offset = asked.offset()?;
    site.with_moment(asked, |index, moment| {
        let problems = Problems::at(index, moment, &filter)?;
        let page = problems.all.iter().skip(offset).take(PAGE_LENGTH);
        let described: Result<Vec<Value>> = page.map(|problem| problem.json(index, moment)).collect();
        let waiting = waiting_remedies(moment, &filter);
        let cards = waiting.iter().take(MAX_WAITING).map(|remedy| {
            let target = |key: &ObjectKey| moment.state().get(key).and_then(|version| version.object.value().ok());
            command::json(remedy, moment.source(), |command| changes::of_command(command, target(&command.target.key)))
        });
        Ok(json!({
            "at": moment.time.micros(),
            "headline": headline::json(&problems, index, moment, &filter),
            "problems": described?,
            "offset": offset,
            "limit": PAGE_LENGTH,
            "total": problems.all.len(),
            "current": problems.all.iter().filter(|problem| problem.is_current()).count(),
            "waiting": Vec::from_iter(cards),
            "waitingTotal": waiting.len(),
            "progressing": progressing(moment, &filter),
            "upgrades": upgrades(moment, &filter),
            "alerts": firing_alerts(moment, &filter),
            "limits": unseen(index, moment),
        }))
    })
}

fn waiting_remedies<'a>(moment: &'a Moment, filter: &Filter) -> Vec<&'a Remedy> {
    let ledger = moment.state().ledger();
    let passing = ledger.findings().filter(|finding| filter.accepts_finding(finding));
    let passing: HashSet<_> = passing.map(|finding| &finding.id).collect();
    let waiting =
        ledger.remedies().filter(|remedy| remedy.awaits_person() && moment.had_begun(Some(remedy.decided_at)));
    waiting.filter(|remedy| filter.accepts_remedy(remedy, &passing)).collect()
}

fn progressing(moment: &Moment, filter: &Filter) -> Value {
    let passing = moment.health().progressing.iter().filter(|resource| filter.accepts_failure(resource, None));
    names(&Vec::from_iter(passing.map(|resource| &resource.owner)))
}

fn upgrades(moment: &Moment, filter: &Filter) -> Vec<Value> {
    let passing = moment.health().upgrades.iter().filter(|upgrade| filter.accepts(&upgrade.cluster, []));
    let described = passing.take(MAX_UPGRADES).map(|upgrade| {
        let fields = health::upgrade_fields(upgrade).into_iter();
        json!({
            "object": name(&upgrade.cluster),
            "title": printable(&health::upgrade_title(upgrade, moment.time)),
            "fields": Vec::from_iter(fields.map(|(label, text)| json!({"label": label, "text": printable(&text)}))),
        })
    });
    described.collect()
}

fn firing_alerts(moment: &Moment, filter: &Filter) -> Vec<Value> {
    let Some(snapshot) = moment.alerts() else { return Vec::new() };
    let firing = Vec::from_iter(snapshot.in_namespace(filter.namespace.as_deref()));
    let groups = alerts::group_by_name(&firing);
    let described = groups.iter().take(MAX_ALERTS).map(|group| {
        let severity = group[0].severity.as_deref().unwrap_or_default();
        json!({"label": printable(severity), "text": printable(&alerts::describe(group, moment.time))})
    });
    let omitted = groups.len().checked_sub(MAX_ALERTS).filter(|omitted| *omitted > 0);
    described.chain(omitted.map(|omitted| json!({"label": "", "text": format!("and {omitted} more")}))).collect()
}

fn unseen(index: &Index, moment: &Moment) -> Vec<limits::Limit> {
    let mut unseen = limits::at(moment, &index.chart, &index.warnings);
    if let Some(since) = index.since {
        let text = format!("the events before {}, because of --since", since.whole_seconds());
        unseen.push(limits::Limit { label: "Left out", text });
    }
    unseen
}
