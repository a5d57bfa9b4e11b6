//! `explain` finds the change that triggered a finding or a command, and its evidence.

use driftlog_engine::Noise;
use driftlog_replay::explain;

use crate::support::incident::{self, FINDING};
use crate::support::template::expand;
use crate::support::{Folder, Replayed, captures, summary_of};

#[test]
fn the_id_of_a_finding_or_its_command_gives_the_trigger_and_the_evidence() {
    let folder = Folder::new();
    let template = incident::template();
    let change = template.lines().nth(3).unwrap().replace("09:10 MODIFIED ", "");
    let audit = format!(r#"{{<audit 09:10 ann patch configs cluster>, "responseObject": {change}}}"#);
    let sources = captures([folder.write("audit", expand(&audit)), folder.write("watch", expand(&template))]);
    folder.import(&sources).unwrap();
    let report = Replayed::of(folder.store()).unwrap().report;
    let finding = &report.findings()[0].id;
    let remedy = &report.remedies()[0].id;
    for recording in [folder.store(), sources.into()] {
        for id in [finding.as_str()[..5].to_uppercase(), format!("{remedy}-1")] {
            let (explanation, _) = explain(&recording, &id).unwrap();
            assert_eq!(explanation.finding.as_ref().map(summary_of).as_deref(), Some(FINDING));
            assert_eq!(explanation.remedies.iter().map(|it| &it.id).collect::<Vec<_>>(), [remedy]);
            let [began] = &explanation.began[..] else { panic!("{:?}", explanation.began) };
            let fields: Vec<_> = began.changes(Noise::Hidden).into_iter().map(|change| change.path).collect();
            assert_eq!((began.user.as_deref(), &*fields.concat()), (Some("ann"), "spec.storage.swift.authURL"));
            let cited = &explanation.cited[&explanation.remedies[0].evidence.objects[0].seq];
            assert_eq!(cited.object.resource_version(), "4");
            assert_eq!(
                explanation.started.unwrap().rules["storage-endpoint"],
                driftlog_engine::rule_named("storage-endpoint").unwrap().version
            );
        }
    }
}

#[test]
fn an_id_must_match_exactly_one_finding_or_command() {
    let folder = Folder::new();
    let message = |id| explain(&incident::capture(&folder).into(), id).unwrap_err().to_string();
    assert!(message("xyz").starts_with(r#"no finding or command has an id that starts with "xyz""#));
    assert!(message("").starts_with(r#"2 ids start with "", such as "#));
}
