//! A corrective command with its exact change and, while it waits, the command lines that answer it.

use driftlog_engine::{Command, FieldChange, Remedy};
use serde_json::{Value, json};

use super::finding::MAX_LISTED;
use crate::analysis::Source;
use crate::render::page::remedy;
use crate::render::text::{printable, shell_quoted};
use crate::serve::web::summaries::name;

pub fn json(remedy: &Remedy, source: &Source, changes_of: impl Fn(&Command) -> Vec<FieldChange>) -> Value {
    let folder = std::path::absolute(source.store.dir()).unwrap_or(source.store.dir().into());
    let store = shell_quoted(&folder.to_string_lossy());
    let order = |verb: &str| {
        if source.takes_orders {
            format!("kubectl driftlog {verb} {}", remedy.id)
        } else {
            format!("driftlog {verb} {} --store {}", remedy.id, printable(&store))
        }
    };
    let orders = (remedy.awaits_person() && source.is_live())
        .then(|| json!({"approve": order("approve"), "reject": order("reject")}));
    json!({
        "id": remedy.id,
        "story": remedy.finding.as_ref().unwrap_or(&remedy.id),
        "subject": name(&remedy.subject.key),
        "summary": printable(&remedy.summary),
        "state": remedy.state(),
        "page": remedy::page(remedy, changes_of, MAX_LISTED),
        "orders": orders,
    })
}
