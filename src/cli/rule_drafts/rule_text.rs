//! Writes a drafted rule as YAML, with comments that tell its author what to do next.

use anyhow::{Result, bail};
use driftlog_engine::{Command, CustomRule, Finding, KnownKind};
use serde_json::{Value, json};

use super::cel;
use super::guesses::{Fix, Guess};
use super::incident::Incident;
use super::relations::{Lookup, Relation};
use crate::render::text::printable;

const WIDTH: usize = 120;

pub struct RuleText<'a> {
    pub incident: &'a Incident,
    pub relations: &'a [Relation],
}

pub fn parse(text: &str) -> Result<CustomRule> {
    let rule: CustomRule = serde_saphyr::from_str(text)?;
    match rule.mistake() {
        Some(mistake) => bail!("the draft has a mistake in {}: {}", mistake.keys.join("."), mistake.message),
        None => Ok(rule),
    }
}

/// Keeps a text from a cluster from being read as an expression in a template.
pub fn without_placeholders(text: &str) -> String {
    text.replace("{{", "{ {").replace("{{", "{ {")
}

impl RuleText<'_> {
    /// The rule without comments, for a trial.
    pub fn bare(&self, name: &str, guess: &Guess) -> String {
        [entry("name", name), self.subject(), self.related(), self.judgement(guess)].concat()
    }

    /// `assessment` says how well the guess fits the incident.
    pub fn with_advice(&self, name: &str, guess: &Guess, assessment: &str) -> String {
        let finding = &self.incident.finding;
        let kind = &finding.subject.key.kind.name;
        [
            comment(&format!("Drafted from finding {} of {}, on {}:", finding.id, finding.rule, finding.subject.key)),
            comment(&finding.message),
            entry("name", name),
            entry("summary", &format!("the fault {} on the kind {kind}", finding.reason)),
            comment(&format!("To judge every {kind}, keep only `apiVersion` and `kind`, and try `driftlog backtest`.")),
            self.subject(),
            self.related(),
            comment(assessment),
            self.judgement(guess),
            entry("advice", &advice_of(finding)),
            comment("A remedy to start from. If you remove the # signs, add its write to the test's `commands`."),
            self.fix(guess).lines().map(|line| format!("# {line}\n")).collect(),
        ]
        .concat()
    }

    fn subject(&self) -> String {
        let subject = &self.incident.finding.subject;
        let mut entries = vec![entry("apiVersion", &subject.api_version), entry("kind", &subject.key.kind.name)];
        if !subject.key.namespace.is_empty() {
            entries.push(entry("namespace", &subject.key.namespace));
        }
        entries.push(entry("name", &subject.key.name));

        let mut versions = self.incident.events_until(self.incident.open_at).map(|event| &event.object);
        if versions.rfind(|object| *object.key() == subject.key).is_some_and(|object| object.deleted_at().is_some()) {
            entries.push("includeTerminating: true\n".into());
        }
        section("subject", &entries)
    }

    fn related(&self) -> String {
        if self.relations.is_empty() {
            return String::new();
        }
        section("related", &Vec::from_iter(self.relations.iter().map(|relation| self.relation(relation))))
    }

    fn relation(&self, relation: &Relation) -> String {
        let subject = self.incident.subject();
        let relative = |name: &str| cel::relative_name(name, subject);
        let mut entries = vec![entry("apiVersion", &relation.api_version), entry("kind", &relation.kind.name)];

        let is_cluster_scoped = KnownKind::of(&relation.kind).is_some_and(|known| !known.is_namespaced);
        if relation.namespace != subject.namespace && !is_cluster_scoped {
            entries.push(entry("namespace", &relative(&relation.namespace)));
        }
        entries.push(match &relation.lookup {
            Lookup::Name(name) => entry("name", &relative(name)),
            Lookup::Names(names) => {
                entry("names", &format!("[{}]", Vec::from_iter(names.iter().map(|name| relative(name))).join(", ")))
            }
            Lookup::Labels(labels) => {
                let terms = labels.iter().map(|(label, value)| format!("{}: {}", cel::string(label), relative(value)));
                entry("labels", &format!("{{{}}}", Vec::from_iter(terms).join(", ")))
            }
            Lookup::Selected(_) => entry("labels", "object.spec.selector.matchLabels"),
            Lookup::Owner(_) => "owner: true\n".into(),
            Lookup::Owned(_) => "owned: true\n".into(),
            Lookup::All => "all: true\n".into(),
        });
        section(&relation.name, &entries)
    }

    fn judgement(&self, guess: &Guess) -> String {
        let finding = &self.incident.finding;
        let reason = String::from_iter(finding.reason.chars().filter(char::is_ascii_alphanumeric));
        // The finding of a rule that failed has this reason, and the trial tells a failed guess by it.
        let reason = if reason.is_empty() || reason == "RuleError" { "Matched" } else { &reason };
        [
            expression("when", &guess.when),
            format!("grace: {}\nseverity: {}\n", self.incident.grace(), finding.severity),
            entry("reason", reason),
            entry("message", &guess.message.clone().unwrap_or_else(|| without_placeholders(&finding.message))),
        ]
        .concat()
    }

    /// The guess's own remedy, or else the patch that the finding's rule proposed, or else a nudge for the controller.
    fn fix(&self, guess: &Guess) -> String {
        let recorded = self.incident.patch.as_ref().and_then(|(summary, command)| self.recorded_fix(summary, command));
        let nudge = Fix {
            summary: "annotate it, so that its controller looks at it again".into(),
            target: None,
            is_to_status: false,
            patch: "{'metadata': {'annotations': {'driftlog/nudged': string(object.metadata.?generation.orValue(0))}}}"
                .into(),
        };
        let fix = guess.fix.as_ref().or(recorded.as_ref()).unwrap_or(&nudge);

        let mut entries = vec![entry("summary", &without_placeholders(&fix.summary)), "needsApproval: true\n".into()];
        if let Some((relation, pick)) = &fix.target {
            entries.push(entry("target", relation));
            entries.extend(pick.as_ref().map(|pick| expression("pick", pick)));
        }
        entries.extend(fix.is_to_status.then(|| entry("subresource", "status")));
        entries.push(expression("patch", &fix.patch));
        section("fix", &entries)
    }

    /// `None` if the command's target is not among the rule's objects.
    fn recorded_fix(&self, summary: &str, command: &Command) -> Option<Fix> {
        let key = &command.target.key;
        let target = if key == self.incident.subject() {
            None
        } else {
            let relation = self.relations.iter().find(|relation| relation.members.contains(key))?;
            let named = format!("{}.filter(item, item.metadata.name == {})", relation.name, cel::string(&key.name));
            Some((relation.name.clone(), relation.is_list().then(|| format!("{named}.first().orValue(null)"))))
        };

        // driftlog adds the preconditions itself.
        let mut body = command.body.clone();
        json_patch::merge(&mut body, &json!({"metadata": {"uid": null, "resourceVersion": null}}));
        if body["metadata"] == json!({}) {
            json_patch::merge(&mut body, &json!({"metadata": null}));
        }
        Some(Fix {
            summary: summary.into(),
            target,
            is_to_status: command.subresource.is_some(),
            patch: cel::literal(&body),
        })
    }
}

/// The finding's advice, without any sentence on dismissing an expectation, which a custom rule does not have.
fn advice_of(finding: &Finding) -> String {
    let sentences = finding.advice.split_inclusive(". ").filter(|sentence| !sentence.contains("driftlog dismiss"));
    String::from_iter(sentences).trim_end().into()
}

/// A line `key: text`. The text is quoted unless YAML surely reads it as it stands.
fn entry(key: &str, text: &str) -> String {
    let is_plain = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || " .,-/".contains(c))
        && serde_saphyr::from_str::<Value>(text).is_ok_and(|read| read == text);
    if is_plain { format!("{key}: {text}\n") } else { format!("{key}: {}\n", json!(printable(text))) }
}

/// A block needs no quotes, and an expression from [`cel`] has only printable ASCII.
fn expression(key: &str, source: &str) -> String {
    format!("{key}: >-\n  {source}\n")
}

fn section(key: &str, entries: &[String]) -> String {
    format!("{key}:\n{}", textwrap::indent(&entries.concat(), "  "))
}

fn comment(text: &str) -> String {
    let one_line = Vec::from_iter(text.split_whitespace()).join(" ");
    textwrap::wrap(&printable(&one_line), WIDTH - 2).iter().map(|line| format!("# {line}\n")).collect()
}
