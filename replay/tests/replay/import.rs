//! Importing into a store that already has events.

use driftlog_engine::Redaction;
use driftlog_replay::{Error, import};

use crate::support::incident::{self, FINDING};
use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures};

fn stored(folder: &Folder) -> Replayed {
    Replayed::of(folder.store()).unwrap()
}

#[test]
fn sources_imported_one_by_one_in_any_order_give_the_same_history() {
    let files = [
        ("a", "[<Deployment shop/web 1 spec.replicas=1>, <Deployment shop/old 2>]\n<Pod shop/a 3 spec.priority=0>"),
        ("b", "[<Deployment shop/web 6 spec.replicas=9>, <Deployment shop/new 7 at=10:00>]\n<Pod shop/a 8 uid=b>"),
        ("watch", "<09:00 ADDED Node n1 4>\n<11:00 DELETED Node n1 9>"),
        ("audit", r#"{<audit 09:30 ann patch deployments shop/web>, "responseObject": <Deployment shop/web 5>}"#),
    ];
    let inputs = Folder::new();
    let paths = files.map(|(name, template)| inputs.write(name, expand(template)));
    let together = Replayed::of(captures(paths.clone())).unwrap().events;
    assert_eq!(together.len(), 11);
    for order in [[0, 1, 2, 3], [3, 2, 1, 0], [1, 0, 3, 2], [1, 3, 2, 0]] {
        let folder = Folder::new();
        for at in order {
            folder.import(&captures([paths[at].clone()])).unwrap();
        }
        assert_eq!(stored(&folder).events, together, "{order:?}");
    }
}

#[test]
fn a_refused_import_leaves_the_store_as_it_was() {
    let folder = Folder::new();
    folder.import(&folder.capture("ours", "<Namespace default 1>")).unwrap();
    let other = folder.import(&folder.capture("theirs", "<Namespace default 1 uid=other>"));
    assert!(matches!(other, Err(Error::OtherCluster { .. })), "{other:?}");
    assert!(matches!(folder.import(&folder.capture("empty", "")), Err(Error::Nothing { .. })));
    let mut broken = folder.capture("broken", "<09:00 ADDED Node n1 2>\n{");
    broken.options.strict = true;
    assert!(matches!(folder.import(&broken), Err(Error::Refused(_))));
    assert_eq!(stored(&folder).events, ["08:00 Added Namespace default 1"]);
}

#[test]
fn a_store_keeps_its_findings_and_the_settings_that_it_was_imported_with() {
    let folder = Folder::new();
    let settings = incident::settings("rules: {storage-endpoint: {grace: 5m}}");
    import(incident::capture(&folder), &folder.path("store"), Some(settings), Redaction::default()).unwrap();
    let imported = folder.import(&folder.capture("more", "<08:00 ADDED Node n1 1>")).unwrap();
    assert_eq!((imported.events_before, imported.events, imported.objects), (7, 8, 3));
    assert_eq!(stored(&folder).findings(), [FINDING.replace("09:12", "09:15")]);
}
