//! `export -o parquet`, read back with DuckDB.

use driftlog_tests::{Finished, tool};

use super::{Sandbox, scenarios_folder};

/// The query from docs/parquet.md.
const FAULTS_BY_CLUSTER: &str = "
    SELECT cluster, count(*) AS times, sum(seconds) AS seconds
    FROM 'fleet/findings/*.parquet'
    WHERE rule = 'storage-endpoint' AND opened_at IS NOT NULL
    GROUP BY cluster ORDER BY cluster";

#[test]
fn duckdb_shows_which_clusters_had_a_fault_and_for_how_long() {
    let Some(_) = tool("duckdb") else { return };
    let sandbox = Sandbox::new();
    sandbox.output("demo --store east");
    sandbox.output("export --store east -o parquet --out fleet");
    for (cluster, scenario) in [("west", "storage-swift-url-changed"), ("north", "node-replaced")] {
        let capture = scenarios_folder().join(format!("{scenario}.jsonl"));
        sandbox.output(&format!("export -f {} -o parquet --out fleet --cluster-name {cluster}", capture.display()));
    }
    let ask = |query: &str| {
        let answer = Finished::of(
            tool("duckdb").unwrap().args(["-csv", "-noheader", "-c", query]).current_dir(sandbox.path("")),
        );
        assert_eq!(answer.stderr, "");
        answer.stdout
    };
    assert_eq!(ask(FAULTS_BY_CLUSTER), "east,1,120\nwest,1,1200\n");
    let joined = "SELECT c.verb, c.name, c.state FROM 'fleet/commands/*.parquet' c JOIN 'fleet/findings/*.parquet' f
        ON c.finding = f.id AND c.store = f.store WHERE f.reason = 'NodeUnlabelled' AND f.cluster = 'east'";
    assert_eq!(ask(joined), "patch,serving-c,applied\n");
    let changed = "SELECT name, typeof(time), diff LIKE '%spec.taints%' FROM 'fleet/changes/*.parquet'
        WHERE cluster = 'east' AND kind = 'Node' AND managers = 'driftlog'";
    assert_eq!(ask(changed), "serving-c,TIMESTAMP WITH TIME ZONE,true\n");
}
