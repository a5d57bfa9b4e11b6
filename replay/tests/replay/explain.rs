//! The story behind a finding or a command.

use driftlog_replay::{Noise, explain};

use crate::incident::{self, FINDING};
use crate::rig::{Folder, Outcome, brief, captures};
use crate::template::expand;

#[test]
fn either_id_tells_the_change_that_began_it_and_the_evidence_as_it_was() {
    let folder = Folder::new();
    let template = incident::template();
    let change = template.lines().nth(3).unwrap().replace("09:10 MODIFIED ", "");
    let audit = format!(r#"{{<audit 09:10 ann patch configs cluster>, "responseObject": {change}}}"#);
    let sources = captures([folder.write("audit", expand(&audit)), folder.write("watch", expand(&template))]);
    folder.import(&sources).unwrap();
    let report = Outcome::of(folder.store()).unwrap().report;
    let (finding, remedy) = (&report.findings()[0].id, &report.remedies()[0].id);
    for recording in [folder.store(), sources.into()] {
        for id in [finding.as_str()[..5].to_uppercase(), format!("{remedy}-1")] {
            let (story, _) = explain(&recording, &id).unwrap();
            assert_eq!(story.finding.as_ref().map(brief).as_deref(), Some(FINDING));
            assert_eq!(story.remedies.iter().map(|it| &it.id).collect::<Vec<_>>(), [remedy]);
            let [began] = &story.began[..] else { panic!("{:?}", story.began) };
            let fields: Vec<_> = began.changes(Noise::Hidden).into_iter().map(|change| change.path).collect();
            assert_eq!((began.user.as_deref(), &*fields.concat()), (Some("ann"), "spec.storage.swift.authURL"));
            let cited = &story.cited[&story.remedies[0].evidence.objects[0].seq];
            assert_eq!(cited.object.resource_version(), "4");
            assert_eq!(
                story.started.unwrap().rules["storage-endpoint"],
                driftlog_engine::rule_named("storage-endpoint").unwrap().version
            );
        }
    }
}

#[test]
fn an_id_must_fit_exactly_one() {
    let folder = Folder::new();
    let message = |id| explain(&incident::capture(&folder).into(), id).unwrap_err().to_string();
    assert!(message("xyz").starts_with(r#"no finding or command has an id that starts with "xyz""#));
    assert!(message("").starts_with(r#""" starts 2 ids, such as "#));
}
