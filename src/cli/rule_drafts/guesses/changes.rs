//! Guesses from the fields that changed before the finding opened.

use driftlog_engine::{Span, Time};
use serde_json::Value;

use super::{FieldChange, Fix, Guess, Party};
use crate::cli::rule_drafts::cel;
use crate::cli::rule_drafts::fields::Field;
use crate::cli::rule_drafts::incident::Incident;
use crate::cli::rule_drafts::relations::Relation;
use crate::cli::rule_drafts::rule_text::without_placeholders;
use crate::render::text::plain;

/// A shorter value, such as `1` or `on`, is found in unrelated fields by chance.
const MIN_TELLING_BYTES: usize = 3;
/// A longer value would make a condition hard to read.
const MAX_LITERAL_BYTES: usize = 200;
/// A field that changes this often during the fault is being rewritten.
const MIN_REWRITES: usize = 3;
/// A fault may be dated by a time in an object, which is rounded down and comes from another clock.
const CLOCK_TOLERANCE: Span = Span::seconds(2);

/// A field changed, and another field still has its old value, whole or as a part.
pub fn values_left_behind(changes: &[FieldChange], parties: &[Party]) -> Vec<Guess> {
    let is_source = |change: &&FieldChange| {
        !change.field.is_in("status") && !change.party.is_in_list() && !change.from.is_null() && !change.to.is_null()
    };
    let mut guesses = Vec::new();
    for change in changes.iter().filter(is_source) {
        for party in parties {
            let is_source = std::ptr::eq(party, change.party);
            let fields = party.values.iter().filter(|(field, _)| !is_source || field.is_in("status"));
            guesses.extend(fields.filter_map(|(field, value)| left_behind(change, party, field, value)));
        }
    }
    // An exact copy is better evidence than a part of a text, and only it can be patched.
    guesses.sort_by_key(|guess| guess.fix.is_none());
    guesses
}

fn left_behind(change: &FieldChange, party: &Party, field: &Field, value: &Value) -> Option<Guess> {
    let old_text = plain(&change.from);
    let is_telling = old_text.len() >= MIN_TELLING_BYTES && !change.from.is_boolean();
    let is_copy = *value == change.from && (is_telling || field.has_same_name_as(&change.field));
    let is_part = is_telling && value.as_str().is_some_and(|text| text.contains(&old_text));
    if !is_copy && !is_part {
        return None;
    }

    let wanted = change.field.read(change.party.variable(), &change.to);
    let actual = field.read(party.variable(), value);
    let differs =
        if is_copy { format!("{actual} != {wanted}") } else { format!("!{actual}.contains(string({wanted}))") };
    let place = party.relation.map_or(String::new(), |relation| format!(" of its {}", relation.kind.name));
    let message = format!(
        "{} is {{{{ {wanted} }}}}, but {}{place} has not followed",
        without_placeholders(&change.field.to_string()),
        without_placeholders(&field.to_string())
    );

    let fix = field.patch(&wanted).filter(|_| is_copy).map(|patch| Fix {
        summary: format!("copy {} to {field}", change.field),
        target: party.relation.map(|relation| {
            let pick = relation.is_list().then(|| format!("{}.filter(item, {differs})[0]", relation.name));
            (relation.name.clone(), pick)
        }),
        is_to_status: field.is_in("status"),
        patch,
    });
    Some(Guess { fix, ..Guess::general(change.party.test(&party.test(&differs)), message) })
}

/// A field of the subject's spec changed, and a related object has not changed since.
pub fn without_effect(changes: &[FieldChange], parties: &[Party]) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for change in changes.iter().filter(|change| change.party.relation.is_none() && change.field.is_in("spec")) {
        let cause = format!("lastChange({})", change.field.tracked("object"));
        for party in parties.iter().filter(|party| party.relation.is_some() && !party.is_in_list()) {
            let has_section = |section: &&str| party.values.keys().any(|field| field.is_in(section));
            let Some(section) = ["spec", "data"].into_iter().find(has_section) else { continue };
            let effect = format!("lastChange({}.{section})", party.variable());
            let field = without_placeholders(&change.field.to_string());
            let kind = &party.object.key().kind.name;
            guesses.push(Guess::general(
                format!("{cause}.observed && {effect}.time < {cause}.time"),
                format!("{field} changed at {{{{ {cause}.time }}}}, and its {kind} has not changed since"),
            ));
        }
    }
    guesses
}

/// The data of a ConfigMap or a Secret changed, and pods are older than that change.
pub fn older_than_configuration(changes: &[FieldChange], relations: &[Relation]) -> Vec<Guess> {
    let mut guesses = Vec::new();
    for change in changes.iter().filter(|change| change.field.is_in("data") && !change.party.is_in_list()) {
        let last_change = format!("lastChange({}.data)", change.party.variable());
        let is_older = |pod: &str| format!("timestamp({pod}.metadata.creationTimestamp) < {last_change}.time");
        let pods = relations.iter().filter(|relation| relation.kind.name == "Pod");
        let mut tests = Vec::from_iter(pods.map(|pods| {
            if pods.is_list() {
                format!("{}.exists(pod, {})", pods.name, is_older("pod"))
            } else {
                format!("{} != null && {}", pods.name, is_older(&pods.name))
            }
        }));
        tests.push(format!("lastChange(object.spec.template).time < {last_change}.time"));

        let kind = &change.party.object.key().kind.name;
        let message = format!("its {kind} changed at {{{{ {last_change}.time }}}}, and its pods are older");
        guesses.extend(tests.into_iter().map(|test| Guess {
            fix: Some(restart(&format!("string({last_change}.time)"))),
            ..Guess::general(format!("{last_change}.observed && {test}"), message.clone())
        }));
    }
    guesses
}

fn restart(time: &str) -> Fix {
    let annotations = format!("{{'annotations': {{'kubectl.kubernetes.io/restartedAt': {time}}}}}");
    let patch = format!("{{'spec': {{'template': {{'metadata': {annotations}}}}}}}");
    Fix { summary: "restart its pods".into(), target: None, is_to_status: false, patch }
}

/// A field of the subject keeps changing. One change alone must not outlast the grace period.
pub fn rewrites(changes: &[FieldChange], incident: &Incident) -> Vec<Guess> {
    let rewrite = |change: &FieldChange| {
        let times: Vec<Time> = change.times.iter().copied().filter(|time| *time >= incident.began_at).collect();
        let longest_pause = times.windows(2).map(|pair| pair[1] - pair[0]).max()?;
        let seconds = 2 * longest_pause.micros() / 1_000_000 + 1;
        if times.len() < MIN_REWRITES || seconds * 1_000_000 >= incident.grace().micros() {
            return None;
        }
        let last_change = format!("lastChange({})", change.field.tracked("object"));
        Some(Guess::general(
            format!("{last_change}.observed && !passed({last_change}.time + duration('{seconds}s'))"),
            format!("{} keeps being rewritten", without_placeholders(&change.field.to_string())),
        ))
    };
    changes.iter().filter(|change| change.party.relation.is_none()).filter_map(rewrite).collect()
}

/// A field has the value that it changed to, or no longer has the one that it lost.
pub fn new_values(changes: &[FieldChange], incident: &Incident) -> Vec<Guess> {
    let guess = |change: &FieldChange| {
        let (operator, value) = if change.to.is_null() { ("!=", &change.from) } else { ("==", &change.to) };
        let text = plain(value);
        // An absent field reads as the empty string, so one that comes or goes with that value shows no change.
        if text.is_empty() && (change.from.is_null() || change.to.is_null()) {
            return None;
        }
        // A time or a redacted value would never be seen again.
        if text.len() > MAX_LITERAL_BYTES || text.parse::<Time>().is_ok() || text.contains("[redacted") {
            return None;
        }
        let field = change.field.read(change.party.variable(), value);
        Some(Guess::literal(change.party.test(&format!("{field} {operator} {}", cel::literal(value)))))
    };
    // A change during the grace period is not what began the fault.
    let may_be_cause =
        |change: &&FieldChange| change.times.last().is_some_and(|time| *time <= incident.began_at + CLOCK_TOLERANCE);
    changes.iter().filter(may_be_cause).filter_map(guess).collect()
}
