use anyhow::Result;
use driftlog_replay::{Noise, Story, explain};
use serde_json::{Value, json};

use crate::cli::global_args::GlobalArgs;
use crate::cli::source::Source;
use crate::render::page::story::{change_of, evidence_of, rule_of, tell};
use crate::render::terminal::{Output, Screen, decisions, shapes};

/// Of changes and of cited objects, so that the story fits a screen. JSON has them all.
const MOST_LISTED: usize = 6;

#[derive(clap::Args)]
pub struct Args {
    /// The id of a finding or a command, or enough of its start
    id: String,
    #[command(flatten)]
    output: Output,
    #[command(flatten)]
    source: Source,
}

impl Args {
    pub fn run(self, place: &GlobalArgs, screen: &mut Screen) -> Result<()> {
        let past = self.source.open(place)?;
        let (story, reached) = explain(&past.recording, &self.id)?;
        let warnings = past.warn_of(&reached, |_| false);
        if self.output.is_json() {
            return screen.json(&shapes::with(json_of(&story), shapes::context(&reached, &warnings)));
        }
        tell(&story, past.present(&reached).time, MOST_LISTED).print(screen);
        Ok(())
    }
}

fn json_of(story: &Story) -> Value {
    let steps = story.remedies.iter().flat_map(decisions::steps);
    let commands = steps.map(|(remedy, index)| {
        shapes::with(shapes::command(remedy, index), json!({"changes": change_of(story, &remedy.commands[index])}))
    });
    let began = story.began.iter().map(|revision| shapes::revision(revision, &revision.changes(Noise::Hidden)));
    let cited = story
        .cited
        .values()
        .map(|cited| json!({"seq": cited.seq, "time": cited.time, "object": cited.object.value().ok()}));
    let (rule, started) = (rule_of(story), story.started.as_ref());
    json!({
        "finding": story.finding.as_ref().map(shapes::finding),
        "commands": commands.collect::<Vec<_>>(),
        "began": began.collect::<Vec<_>>(),
        "evidence": cited.collect::<Vec<_>>(),
        "queries": evidence_of(story).map(|evidence| &evidence.queries),
        "rule": {
            "name": rule,
            "version": started.and_then(|started| started.rules.get(rule)),
            "program": started.map(|started| &started.program),
        },
        "settings": story.settings,
    })
}
