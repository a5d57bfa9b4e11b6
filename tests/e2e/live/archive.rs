//! The daemon archives its store to S3, here a real SeaweedFS.

use driftlog_tests::fixtures::config_map;
use driftlog_tests::{ControlPlane, Driftlog, Finished, MockServer, SeaweedFs, wait_for};
use serde_json::Value;

use super::{assert_says, driftlog, text, wait_until_recorded};

const ARCHIVE: &str = "s3://archive/east";

fn read(driftlog: &Driftlog, store: &str, line: &str) -> Finished {
    let mut command = driftlog.command(&Vec::from_iter(line.split(' ')));
    Finished::of(command.args(["--store", store]).env("RUST_LOG", "driftlog_store::archive=debug"))
}

fn wait_until_archived(driftlog: &Driftlog, store: &str, value: &str) -> Finished {
    wait_for(value, || read(driftlog, store, "get configmap settings -n shop -o json"), |it| it.stdout.contains(value))
}

#[test]
fn history_outlives_an_outage_of_the_bucket_and_the_loss_of_the_volume() {
    let (Some(plane), Some(mut bucket)) = (ControlPlane::start(), SeaweedFs::start()) else { return };
    let flags = format!("--archive {ARCHIVE} --archive-every 1s");
    let archiving_driftlog =
        |environment| driftlog(&plane, "watch: [configmaps]").with_flags(&flags).with_environment(environment);
    let original = archiving_driftlog(bucket.environment());

    let mut daemon = original.run("observe");
    plane.apply(&config_map("shop/settings", "before"));
    wait_until_archived(&original, ARCHIVE, "before");

    bucket.kill();
    wait_until_recorded(&original, &plane.apply(&config_map("shop/settings", "during")));
    daemon.wait_for_log("the archive fails");
    assert_eq!(read(&original, ARCHIVE, "findings").code, Some(3));
    bucket.restart();
    wait_until_archived(&original, ARCHIVE, "during");
    plane.apply(&config_map("shop/settings", "after"));
    wait_until_archived(&original, ARCHIVE, "after");
    daemon.kill();

    let manifest: Value = serde_json::from_slice(&std::fs::read(original.store().join("store.json")).unwrap()).unwrap();
    let original_url = format!("{ARCHIVE}/{}", text(&manifest["id"]));

    let history = "history configmap settings -n shop";
    assert_eq!(read(&original, &original_url, history).stdout, original.output(&Vec::from_iter(history.split(' '))));

    let reads = ["findings", "audit", "view nodes", "replay", "export", "status", "diff --from 1h", "report", "verify"];
    for line in reads {
        let finished = read(&original, &original_url, line);
        assert_eq!(finished.code, Some(0), "{line}: {}", finished.stderr);
    }
    assert!(
        !wait_until_archived(&original, &original_url, "after").stderr.contains("00000001.seg"),
        "the last state needs no early segment"
    );

    let replacement = archiving_driftlog(bucket.environment());
    let _daemon = replacement.run("observe");
    let continuation =
        wait_for("the citation", || replacement.json(&["verify"])["continues"].clone(), |it| !it.is_null());
    assert_eq!(continuation["store"], manifest["id"]);
    let verified =
        read(&replacement, &original_url, &format!("verify -o json --expect {}", text(&continuation["head"])));
    assert_eq!(
        (verified.code, &serde_json::from_str::<Value>(&verified.stdout).unwrap()["head"]),
        (Some(0), &continuation["head"])
    );

    let several = wait_for("two stores", || read(&replacement, ARCHIVE, "findings"), |it| it.code == Some(2));
    assert_says(&several.stderr, &["holds several stores", &original_url]);
}

#[test]
fn the_archive_keeps_what_has_expired_from_the_volume() {
    let (Some(plane), Some(bucket)) = (ControlPlane::start(), SeaweedFs::start()) else { return };
    let driftlog = driftlog(&plane, "watch: [configmaps]").with_environment(bucket.environment());
    let driftlog = driftlog.with_flags(&format!("--archive {ARCHIVE} --archive-every 1s"));
    let daemon = driftlog.run("observe");
    plane.apply(&config_map("shop/settings", "oldest"));
    wait_until_archived(&driftlog, ARCHIVE, "oldest");

    driftlog.configure("watch: [configmaps]\nretention: {maxAge: 5s}");
    plane.apply(&config_map("shop/settings", "middle"));
    wait_for("its expiry", || driftlog.output(&["export"]), |events| !events.contains("oldest"));
    plane.apply(&config_map("shop/settings", "newest"));
    wait_until_archived(&driftlog, ARCHIVE, "newest");
    assert!(read(&driftlog, ARCHIVE, "export").stdout.contains("oldest"));
    let verified = read(&driftlog, ARCHIVE, "verify");
    assert_eq!(verified.code, Some(0), "{}", verified.stdout);

    daemon.stop();
    let driftlog = driftlog.with_flags("--archive s3://archive/late --archive-every 1s");
    let _daemon = driftlog.run("observe");
    wait_until_archived(&driftlog, "s3://archive/late", "newest");
    let verified = read(&driftlog, "s3://archive/late", "verify");
    assert_eq!(verified.code, Some(0), "an archive may begin after the store did: {}", verified.stdout);
}

#[test]
fn an_upload_has_the_checksum_that_object_lock_needs_and_is_signed_for_the_region() {
    let Some(plane) = ControlPlane::start() else { return };
    for (calculation, has_checksum) in [("", true), ("when_required", false)] {
        let bucket = MockServer::start(|request| {
            if request.starts_with("PUT") {
                (200, String::new())
            } else if request.contains("list-type=2") {
                (200, "<ListBucketResult/>".into())
            } else {
                (404, String::new())
            }
        });
        let environment = [
            ("AWS_ENDPOINT", bucket.url.as_str()),
            ("AWS_ALLOW_HTTP", "true"),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test-only"),
            ("AWS_REGION", "eu-west-3"),
            ("AWS_REQUEST_CHECKSUM_CALCULATION", calculation),
        ];
        let driftlog = driftlog(&plane, "watch: [configmaps]")
            .with_environment(environment.map(|(name, value)| (name, value.into())).into())
            .with_flags(&format!("--archive {ARCHIVE} --archive-every 1s"));
        let _daemon = driftlog.run("observe");

        let upload = || {
            plane.apply(&config_map("shop/settings", &format!("{:?}", std::time::Instant::now())));
            bucket.requests().into_iter().find(|(request, _)| request.starts_with("PUT"))
        };
        let (request, _) = wait_for("an upload", upload, Option::is_some).unwrap();
        assert_eq!(request.contains("x-amz-checksum-sha256: "), has_checksum, "{request}");
        assert!(request.contains("/eu-west-3/s3/aws4_request"), "{request}");
    }
}
