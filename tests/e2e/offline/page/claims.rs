//! The page claims no more than it saw: under a filter, with blind rules, and before a snapshot.

use driftlog_tests::Browser;
use serde_json::json;

use super::captures::{self, MARKUP};
use super::{Sandbox, assert_shows, open, shared};

in_each_browser!(no_all_clear_is_false, an_earlier_moment_of_a_snapshot_is_inferred);

fn no_all_clear_is_false(browser: &Browser) {
    let sandbox = Sandbox::new();
    let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}, "status": {"conditions": [{"type": "Ready", "status": "True"}]}});
    let version =
        json!({"apiVersion": "config.openshift.io/v1", "kind": "ClusterVersion", "metadata": {"name": "version"}});
    sandbox.write("few.json", format!("{node}\n{version}"));
    let _few = open(browser, &sandbox, "-f few.json --captured-at 2026-03-02T10:00:00Z");
    assert_shows(browser, "#headline", &["that could be judged", "rules had no data"]);
    assert_shows(browser, "#unseen", &["operator-upgrade has no data for", "Unrecorded", "Pod, Deployment"]);
    assert_eq!(browser.texts("#headline .icon.unknown").len(), 1);

    let served = open(browser, &sandbox, &captures::snapshot(&sandbox));
    browser.open(&format!("{}&namespace=other", served.timeline()));
    assert_shows(browser, "#headline", &["under this filter", "only the namespace other", "It hides 2 problems"]);
    assert_eq!(browser.texts("#headline .icon.unknown").len(), 1);
    browser.click("#pages a", "Views");
    assert_shows(browser, "#view", &["under the filter on the namespace other; the filter hides 2 failures"]);
    browser.click("#views a", "Operators");
    assert_shows(browser, "#view", &["No ClusterServiceVersion", "in the namespace other", "not recorded"]);

    // The rule looks for the Subscription's CatalogSource, and this capture has no object of that kind.
    let _served = open(browser, &sandbox, &captures::lone_subscription(&sandbox));
    browser.click(".problem:has(small a) h3 a", "");
    let grounds = assert_shows(browser, "#grounds", &["Unrecorded", "CatalogSource catalog"]);
    assert!(!grounds.contains("Not found"), "{grounds}");
    assert_eq!(browser.errors(), json!([]));
}

fn an_earlier_moment_of_a_snapshot_is_inferred(browser: &Browser) {
    let sandbox = Sandbox::new();
    let _served = open(browser, &sandbox, &captures::snapshot(&sandbox));
    assert_shows(browser, "#headline", &["2 objects failing"]);
    browser.fill("#moment", "2026-03-02 09:40");
    assert_shows(
        browser,
        "#headline",
        &["At least 1 object failing", "inferred from the state at 2026-03-02T10:00:00Z"],
    );
    assert_eq!(browser.texts("#current .chip"), ["inferred"]);
    assert_shows(browser, "#current", &[MARKUP]);

    browser.click("#pages a", "Views");
    browser.click("#views a", "Nodes");
    assert_shows(browser, "#view", &["early", "Inferred", "existed; no later change shows", "1 row of objects"]);
    browser.fill("#moment", "2026-03-02 09:46");
    assert_shows(browser, "#view", &["existed; changed later, at 2026-03-02T09:50:00Z"]);
    browser.fill("#moment", "2026-03-02 09:20");
    browser.click("#pages a", "Overview");
    assert_shows(browser, "#headline", &["Health at this moment is unknown"]);

    browser.click("#pages a", "Compare");
    browser.fill("#to", "2026-03-02 09:46");
    assert_shows(browser, "#created", &["Node late", "ReplicaSet shop/web-2"]);
    assert_eq!(browser.texts("#health-changes a"), ["shop/web"]);

    browser.click("#pages a", "Timeline");
    for (mark, words) in
        [("rollout", "web-2, revision 2"), ("warning", "Failed: <img"), ("condition", "Available=False")]
    {
        browser.click(&format!("{} .mark.{mark}", super::lane("apps/Deployment/shop/web")), "");
        assert_shows(browser, "#detail", &[words, "inferred from a field"]);
    }
    browser.click(".lane .name", "onclick");
    assert_shows(browser, "#inspector h2", &["onclick"]);
    assert_eq!(browser.texts("main img, aside img, body script, [onclick]").len(), 0);
    assert_eq!(browser.errors(), json!([]));

    upstream_snapshots(browser, &sandbox);
}

fn upstream_snapshots(browser: &Browser, sandbox: &Sandbox) {
    let Some((must_gather, upgrades)) = shared("must-gather.tar.gz").zip(shared("upgrade-snapshots.tar.gz")) else {
        return;
    };
    let served = open(browser, sandbox, &must_gather);
    browser.open(&format!("{}&tab=operators&at=2021-09-14T14:42:00Z", served.timeline()));
    let view = assert_shows(browser, "#view", &["image-caching-operator.v0.0.1", "Inferred"]);
    assert!(!view.contains("kind was not recorded"), "{view}");

    let upgrade = format!("{upgrades} --include *4.14.1-*");
    let served = open(browser, sandbox, &upgrade);
    browser.open(&format!("{}&at=2023-11-03T17:00:00Z", served.timeline()));
    assert_shows(browser, "#current", &["etcd", "inferred"]);
    // It becomes a failure only after four hours of progress, in its lane as in the overview.
    browser.click("#progressing a", "machine-config");
    assert_shows(browser, "#headline .chip", &["progressing"]);
    assert_eq!(browser.texts("#chain .node:first-child .icon.failing").len(), 0);
    browser.open(&format!("{}&tab=nodes&at=2024-02-07T16:20:00Z", served.timeline()));
    assert_shows(browser, "#view", &["ip-10-0-20-162", "Inferred"]);
    assert_eq!(browser.texts("#view tbody tr").len(), 6);
    let period = "--since 2023-11-03T16:00:00Z --until 2023-11-03T18:00:00Z";
    assert!(sandbox.output(&format!("report {upgrade} {period} -o markdown")).contains("ClusterOperator etcd"));
}
