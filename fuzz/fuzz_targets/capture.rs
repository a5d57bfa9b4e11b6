//! The capture splitter, with the readers of the documents that it finds. An input is a file that a person brings.

#![no_main]

use std::io::Write;

use driftlog_engine::{Input, Redactor, Time};
use driftlog_replay::{Captures, Options, Recording, ReplayStep, Scan};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut file = tempfile::NamedTempFile::new().expect("a temporary file can be made");
    file.write_all(input).expect("the temporary file can be written");
    let mut options = Options::new(Redactor::new([7; 32]));
    // Without this a snapshot would take the file's time, and a crash might not happen again.
    options.captured_at = Some(Time::default());
    let recording = Recording::from(Captures { sources: vec![file.path().into()], options });
    // Most inputs are rightly refused.
    _ = recording.read(Scan::default(), |step| {
        if let ReplayStep::Entry(entry, _) = step {
            for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                serde_json::from_slice::<IgnoredAny>(event.object.json()).expect("an object is JSON");
            }
        }
        Ok(())
    });
});
