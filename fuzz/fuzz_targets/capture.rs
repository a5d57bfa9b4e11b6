//! Fuzzes the reading of captures: splitting a file into documents, and parsing each. An input is a capture file.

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
    // An error is no failure here, since most inputs are not valid captures.
    _ = recording.read(Scan::default(), |step| {
        if let ReplayStep::Entry(entry, _) = step {
            for event in entry.batch.inputs.iter().filter_map(Input::as_event) {
                serde_json::from_slice::<IgnoredAny>(event.object.json()).expect("an object is JSON");
            }
        }
        Ok(())
    });
});
