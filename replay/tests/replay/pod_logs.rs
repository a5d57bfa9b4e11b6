//! Containers' logs are found where each gathering tool puts them.

use crate::support::{Folder, captures, globs};

#[test]
fn a_hypershift_dump_has_logs_of_two_clusters() {
    let folder = Folder::new();
    folder.write("dump/namespaces/shop/core/pods/logs/web-main.log", "management");
    folder.write("dump/namespaces/shop/core/pods/logs/web-main-previous.log", "before");
    folder.write("dump/hostedcluster-a/namespaces/shop/core/pods/logs/web-main.log", "hosted");
    folder.write("dump/hostedcluster-a/namespaces/shop/core/pods/logs/guest-main.log", "hosted");
    let mut dump = captures([folder.path("dump")]);
    assert_eq!(dump.log("shop", "web", "main", false).unwrap().unwrap(), "management");
    assert_eq!(dump.log("shop", "web", "main", true).unwrap().unwrap(), "before");
    assert_eq!(dump.log("shop", "guest", "main", false).unwrap(), None);
    dump.options.include = globs("hostedcluster-a/*");
    assert_eq!(dump.log("shop", "web", "main", false).unwrap().unwrap(), "hosted");
}

#[test]
fn an_empty_log_does_not_hide_the_one_that_was_fetched_insecurely() {
    let folder = Folder::new();
    folder.write("mg/namespaces/shop/pods/web/main/main/logs/current.insecure.log", "started");
    folder.write("mg/namespaces/shop/pods/web/main/main/logs/current.log", "");
    assert_eq!(captures([folder.path("mg")]).log("shop", "web", "main", false).unwrap().unwrap(), "started");
}
