//! The first lines of the overview. They give an all-clear only if nothing stood in the way of seeing a fault.

use serde_json::{Value, json};

use super::list::{Problem, Problems};
use crate::analysis::{Filter, Moment, limits};
use crate::render::text::{count, printable};
use crate::render::verdict;
use crate::serve::web::index::Index;

pub fn json(problems: &Problems, index: &Index, moment: &Moment, filter: &Filter) -> Value {
    let findings = problems.all.iter().filter(|it| it.is_current() && matches!(it, Problem::Finding(..))).count();
    let blind_rules = moment.blind_rules().len();
    let is_inferred = moment.inferred_from.is_some();

    let failing = (problems.failing > 0).then(|| format!("{} failing", count(problems.failing, "object")));
    let found = (findings > 0).then(|| count(findings, "unresolved finding"));
    let trouble = Vec::from_iter(failing.into_iter().chain(found)).join(" and ");
    let title = match filter.describe() {
        _ if !trouble.is_empty() && is_inferred => format!("At least {trouble}"),
        _ if !trouble.is_empty() => trouble.clone(),
        _ if is_inferred => "Health at this moment is unknown".into(),
        Some(_) => "No problem shows under this filter".into(),
        None => capitalized(&verdict::of_health(moment, filter, 0)),
    };

    let mut notes = Vec::from_iter(moment.inference_notice());
    let caveats = limits::caveats(moment);
    notes.extend(caveats.iter().map(|caveat| format!("{}.", capitalized(caveat))));
    if let Some(scope) = filter.describe() {
        let hidden =
            if problems.hidden > 0 { format!(" It hides {}.", count(problems.hidden, "problem")) } else { "".into() };
        notes.push(format!("The filter shows only {scope}.{hidden}"));
    }
    if blind_rules > 0 {
        notes.push(format!("{} had no data, and could not look for a fault.", count(blind_rules, "rule")));
    }
    if !index.warnings.is_empty() {
        notes.push("Part of the recording could not be read.".into());
    }

    let health = moment.health();
    let is_all_seen = notes.is_empty()
        && !health.checked.is_empty()
        && health.unseen.is_empty()
        && health.basis.check_errors.is_empty()
        && health.basis.not_recorded.is_empty();
    let tone = if !trouble.is_empty() || moment.has_urgent_alert() && filter.is_empty() {
        "failing"
    } else if is_all_seen {
        "healthy"
    } else {
        "unknown"
    };
    let notes = Vec::from_iter(notes.iter().map(|note| printable(note)));
    json!({"tone": tone, "isStale": !caveats.is_empty(), "title": printable(&title), "notes": notes})
}

fn capitalized(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
}
