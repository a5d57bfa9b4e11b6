//! The core of driftlog: it turns changes to Kubernetes objects into findings and corrective writes. It has no I/O, no
//! clock and no randomness, so the same inputs always give the same decisions.
//!
//! ```text
//! JSON ─▶ Redactor ─▶ Object ─▶ Batch of inputs ─▶ State ─▶ rules ─▶ guardrails ─▶ Decisions
//! ```
//!
//! [`Engine::step`] applies a [`Batch`] and runs the rules. It returns an [`Entry`], which is what the log stores.
//! [`State::apply`] applies a stored entry without running any rule, which is how a store is recovered.
//!
//! This example finds an object whose deletion has been blocked for an hour:
//!
//! ```
//! use driftlog_engine::{Batch, Change, Engine, Event, Redactor, State};
//!
//! // A real key is random and private.
//! let claim = Redactor::new([7; 32]).object(br#"{
//!     "apiVersion": "v1",
//!     "kind": "PersistentVolumeClaim",
//!     "metadata": {
//!         "namespace": "shop", "name": "data", "uid": "1", "resourceVersion": "42",
//!         "deletionTimestamp": "2026-03-02T09:00:00Z", "finalizers": ["kubernetes.io/pvc-protection"]
//!     }
//! }"#)?;
//! let inputs = vec![Event::new(Change::Added, claim).into()];
//!
//! let mut engine = Engine::new(State::default());
//! let entry = engine.step(Batch { seq: 1, time: "2026-03-02T10:00:00Z".parse()?, inputs });
//!
//! let mut recovered = State::default();
//! recovered.apply(&entry);
//! let finding = recovered.ledger().findings().next().expect("the deletion is overdue");
//! assert_eq!(finding.rule, "stuck-deletion");
//! assert_eq!(finding.subject.key.to_string(), "PersistentVolumeClaim shop/data");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

mod deprecated;
mod guardrails;
mod object;
mod reads;
mod record;
mod redact;
mod rules;
mod settings;
mod state;
mod step;
mod text;
mod time;
mod views;
mod visibility;

#[allow(deprecated)]
pub use deprecated::{Carried, Cited, Listed, Position, Reading, Sight, Wrote};
pub use object::{
    FieldChange, FieldPath, Kind, KindName, KnownKind, LazyJson, MAX_OBJECT_BYTES, Noise, Object, ObjectError,
    ObjectKey, ObjectRef, ObjectText, OwnerReference, Query, Selector, differences, first_unmet, is_manual_tool,
    json_tokens, managers_of_change,
};
pub use record::*;
pub use redact::{Redaction, Redactor, align_redaction, differs_only_in_redaction};
pub use rules::{CustomRule, Need, Right, RuleInfo, RuleMistake, Skipped, is_read, needs, rule_named, rules};
pub use settings::{
    Breaker, Guardrails, LeftOut, Mode, Retention, RuleName, RuleSettings, Settings, Size, WatchList, Window,
};
pub use state::{Coverage, Ledger, Pause, State, Version, WatchPosition, WatchStatus};
pub use step::{Driver, Engine};
pub(crate) use text::serde_as_text;
pub use text::{ParseError, shortened};
pub use time::{Span, Time, parse_duration};
pub use views::{
    BlockingBudget, Column, Health, HealthBasis, HealthChecks, HealthStatus, HealthTracker, LaggingPool, ObjectHealth,
    Owner, Reference, Relation, Rollout, Row, RowChange, StateSummary, Symptom, UnhealthyResource, Upgrade, View,
    ViewRows, ViewTracker, WarningEvent, health, health_kinds, owners_of, pod_selector_of, pod_template_pointer,
    references_of, symptoms_of,
};
pub use visibility::{NamespaceVisibility, Visibility, VisibilityFilter};

/// A string that is cheap to clone, for names.
pub type Name = smol_str::SmolStr;
