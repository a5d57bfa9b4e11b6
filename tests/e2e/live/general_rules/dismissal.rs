//! What was learned, and a person's dismissal of it, are kept in the log. Each stop of a daemon also runs `verify`.

use driftlog_tests::cache_operator::Bug;
use driftlog_tests::wait_for;
use serde_json::{Value, json};

use super::shop::{Shop, expect_finding, expectation, open_findings, start};
use crate::live::{assert_says, text};

const RULE: &str = "ignored-change";
const FIELD: &str = "spec.megabytes";

pub fn lessons_and_dismissals_outlast_a_restart(shop: &Shop) {
    let [sessions, carts] = shop.ready_caches(["sessions", "carts"]);
    let driftlog = shop.driftlog(&[RULE]);
    let daemon = start(&driftlog, "observe");
    shop.teach_by_resizing(&driftlog, &sessions, RULE, FIELD);
    shop.assert_raises_nothing(&driftlog);
    let learned = expectation(&driftlog, RULE, FIELD);
    assert_eq!(learned["state"], "Expected");
    daemon.stop();

    // No child has the size as the spec spells it, so this finding rests only on what the first daemon learned.
    let daemon = start(&driftlog, "observe");
    assert_eq!(expectation(&driftlog, RULE, FIELD), learned);
    shop.operator.introduce(Bug::IgnoresChanges);
    shop.edit(&sessions, json!({"megabytes": 32}));
    let phrases = ["ConfigMap sessions-limits", &format!("The last {} such changes", learned["met"])];
    let finding = expect_finding(&driftlog, RULE, "Cache sessions", &phrases);
    let id = text(&learned["id"]);
    assert_says(text(&finding["advice"]), &[&format!("driftlog dismiss {id}")]);

    let reply = driftlog.output(&["dismiss", id, "--reason", "resizing is off for now"]);
    assert_says(&reply, &["Dismissed", FIELD, "Cache"]);
    let resolved = driftlog.wait_for_finding(RULE, "resolved");
    assert_eq!(resolved["id"], finding["id"]);
    daemon.kill();

    let daemon = start(&driftlog, "observe");
    assert_eq!(expectation(&driftlog, RULE, FIELD)["state"], "Dismissed");
    shop.edit(&carts, json!({"megabytes": 32}));
    shop.outlast_grace(&driftlog);
    assert_eq!(open_findings(&driftlog), Vec::<Value>::new());

    assert_says(&driftlog.output(&["dismiss", id, "--undo"]), &["Reinstated"]);
    let is_about_carts = |finding: &Value| finding["subject"]["name"] == "carts";
    wait_for("the finding to be back", || open_findings(&driftlog), |open| open.iter().any(is_about_carts));
    shop.operator.mend();
    wait_for("every finding to clear", || open_findings(&driftlog), Vec::is_empty);

    daemon.stop();
    assert_says(&driftlog.output(&["verify"]), &["Verified", "with the same result as recorded"]);
}
