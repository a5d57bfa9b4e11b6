//! Tests with a rule that panics on demand. The rule exists only in tests.

use serde_json::json;

use crate::object::typed::projection;
use crate::rules::framework::{Context, Fault, Parameter, Plan, Step, Verdict};
use crate::*;

projection! {
    struct Widget as ("test", "v1", "Widget") { state: Name }
}

/// Deletes a `broken` widget and creates it anew, and panics on an `explosive` one.
pub(crate) static RULE: RuleInfo = RuleInfo {
    name: "widgets",
    version: 1,
    summary: "",
    grace: Span::ZERO,
    severity: Severity::Info,
    needs: &[Need::subject::<Widget>()],
    parameters: &[&PANICS_ON],
    evaluate,
    ..RuleInfo::DEFAULT
};

static PANICS_ON: Parameter = Parameter {
    key: "panicsOn",
    default: "explosive",
    validate: |state| if state.is_empty() { Err("name a state") } else { Ok(()) },
};

fn evaluate<'a>(cx: &Context<'a>, subject: &'a Object) -> Option<Verdict> {
    let state = &cx.parse_as::<Widget>(subject)?.fields().state;
    cx.set_note("state", state);
    assert!(state != cx.parameter(&PANICS_ON));
    let plan = Plan::new("replace it", "", [Step::delete(subject), Step::recreate(subject, json!({}), json!({}))]);
    (state == "broken").then(|| Fault::new("Broken", "", "").remedied_by(Some(plan)))
}

fn widget(change: Change, name: &str, state: &str) -> Input {
    let metadata = json!({"name": name, "uid": name, "resourceVersion": "1"});
    event(change, json!({"apiVersion": "test/v1", "kind": "Widget", "metadata": metadata, "state": state}))
}

fn event(change: Change, object: serde_json::Value) -> Input {
    Event::new(change, Redactor::new([0; 32]).object(object.to_string().as_bytes()).unwrap()).into()
}

fn enforce() -> Input {
    Notice::Settings(Settings { mode: Mode::Enforce, ..Settings::default() }).into()
}

fn listed() -> Input {
    let sight = CoverageChange::Listed { api_version: "test/v1".into(), version: "1".into() };
    Notice::Sight { scope: RULE.needs[0].scope(), sight }.into()
}

struct Run(Engine);

impl Run {
    fn new() -> Run {
        let mut run = Run(Engine::new(State::default()));
        run.step([enforce(), listed()]);
        run
    }

    /// Returns the requests. Checks that a replay decides the same, and that a recovery gives the same state.
    fn step(&mut self, inputs: impl Into<Vec<Input>>) -> Vec<Decision> {
        self.step_after(Span::ZERO, inputs)
    }

    fn step_after(&mut self, wait: Span, inputs: impl Into<Vec<Input>>) -> Vec<Decision> {
        let mut before = self.0.state().clone();
        let batch = Batch { seq: 1, time: before.time() + wait, inputs: inputs.into() };
        let mut entry = self.0.step(batch.clone());
        assert_eq!(Engine::new(before.clone()).step(batch), entry);
        before.apply(&entry);
        assert_eq!(&before, self.0.state());
        entry.decisions.retain(|decision| matches!(decision, Decision::Read(_) | Decision::Write(_)));
        entry.decisions
    }

    fn reasons(&self) -> Vec<&str> {
        self.0.state().ledger().findings().map(|finding| finding.reason.as_str()).collect()
    }
}

#[test]
fn a_panic_disables_the_rule_for_every_subject_and_keeps_none_of_its_notes() {
    let mut run = Run::new();
    let widgets = [("a", "broken"), ("b", "explosive"), ("c", "broken")];
    assert_eq!(run.step(widgets.map(|(name, state)| widget(Change::Added, name, state))), []);
    assert_eq!(run.reasons(), ["RulePanicked"]);
    let ledger = run.0.state().ledger();
    assert_eq!(ledger.findings().next().unwrap().evidence.objects[0].object.key.name, "b");
    assert!(ledger.cases.keys().all(|id| id.subject.name != "b"));

    assert_eq!(run.step([widget(Change::Deleted, "b", "explosive")]), []);
    assert_eq!(run.reasons(), ["RulePanicked"]);
}

#[test]
fn the_other_rules_go_on() {
    let mut run = Run::new();
    let registry = json!({
        "apiVersion": "imageregistry.operator.openshift.io/v1", "kind": "Config", "metadata": {"name": "cluster"},
        "spec": {"managementState": "Managed", "storage": {"swift": {}}},
    });
    run.step([widget(Change::Added, "b", "explosive"), event(Change::Added, registry)]);
    assert_eq!(run.reasons(), ["SpecRejected", "RulePanicked"]);
}

#[test]
fn a_restart_or_a_reload_tries_the_rule_again() {
    for again in [vec![enforce()], vec![Notice::Started(Started::current()).into(), listed()]] {
        let mut run = Run::new();
        run.step([widget(Change::Added, "a", "broken"), widget(Change::Added, "b", "explosive")]);
        assert_eq!(run.step(again.clone()), []);
        assert_eq!(run.reasons(), ["RulePanicked"]);

        run.step([widget(Change::Modified, "b", "sound")]);
        assert_eq!(run.step(again).len(), 1);
        assert_eq!(run.reasons(), ["Broken"]);
    }
}

#[test]
fn a_remedy_that_has_begun_waits_for_its_rule() {
    let mut run = Run::new();
    let [Decision::Write(write)] = &run.step([widget(Change::Added, "a", "broken")])[..] else { panic!("no write") };
    let answer = Answer::new(Outcome::Applied, Some(200), "");
    let answer = Notice::Answer { remedy: write.remedy.clone(), command: 0, answer };
    run.step([widget(Change::Added, "b", "explosive")]);
    assert_eq!(run.step([answer.into(), widget(Change::Deleted, "a", "broken")]), []);
    assert_eq!(run.step_after(crate::rules::framework::SETTLING_TIME, []), []);
    let hold = run.0.state().ledger().remedies().next().unwrap().hold.clone();
    assert_eq!(hold.unwrap().guard, Guard::Disabled);

    let requests = run.step([widget(Change::Deleted, "b", "explosive"), enforce()]);
    assert!(matches!(&requests[..], [Decision::Write(write)] if write.verb == Verb::Create), "{requests:?}");
}
