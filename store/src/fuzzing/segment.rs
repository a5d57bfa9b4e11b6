//! Reads any bytes as a segment, in each of the ways in which the product reads one.

use driftlog_engine::{Input, Object, State};

use crate::Result;
use crate::codec::decoder::Decoded;
use crate::codec::filter::{Filter, NameFilter};
use crate::codec::fingerprint::FingerprintCollector;
use crate::disk::DiskPath;
use crate::log::index::Index;
use crate::log::segment_reader::SegmentReader;

/// The reader may report damage, but it must not panic, and reading an object by its name must give the same JSON as
/// reading the whole segment.
pub fn check_segment(file: &[u8]) {
    on_disk(file, |segment| {
        if let Some(index) = Index::read(segment) {
            index.has_any([0, 1]);
        }
        let Ok(whole) = read(segment, Filter::everything()) else { return };
        let Some(last) = whole.objects().last() else { return };
        let key = last.object.key();
        let name = Some(NameFilter { namespace: Some(key.namespace.clone()), name: key.name.clone() });
        let by_name = read(segment, Filter { name, ..Filter::everything() }).expect("a whole read found no damage");
        assert_eq!(by_name.get(key).map(|version| version.object.json()), Some(last.object.json()));
    });
}

/// Why the segment cannot be read to its end.
#[cfg(test)]
pub(super) fn damage_in(file: &[u8]) -> Option<String> {
    on_disk(file, |segment| read(segment, Filter::everything()).err().map(|error| error.to_string()))
}

fn on_disk<T>(file: &[u8], work: impl FnOnce(&DiskPath) -> T) -> T {
    let name = format!("driftlog-{}-{:?}.seg", std::process::id(), std::thread::current().id());
    let segment = DiskPath::local(&std::env::temp_dir().join(name));
    std::fs::write(&segment.path, file).expect("a temporary file can be written");
    let outcome = work(&segment);
    segment.remove().expect("the temporary file can be removed");
    outcome
}

/// Reads the whole segment, rebuilds every wanted object, and returns the state at the end.
fn read(segment: &DiskPath, wanted: Filter) -> Result<State> {
    let mut reader = SegmentReader::open(segment, wanted)?;
    reader.decoder.fingerprints = Some(FingerprintCollector::default());
    let mut state = State::default();
    while let Some(unit) = reader.next()? {
        match unit {
            Decoded::Checkpoint(restored) => {
                state = *restored;
                state.objects().for_each(|version| rebuild(&version.object));
            }
            Decoded::Entry(entry) => {
                state.apply(&entry);
                entry.batch.inputs.iter().filter_map(Input::as_event).for_each(|event| rebuild(&event.object));
            }
        }
        reader.head();
    }
    Ok(state)
}

fn rebuild(object: &Object) {
    assert_eq!(object.json().len(), object.size(), "an object has another size than its delta promised");
    object.prepare();
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::codec::frame::FrameType;
    use crate::log::header::{MAGIC, header_frame};

    #[test]
    fn a_header_whose_numbers_would_overflow_is_damage() {
        let file = include_bytes!("../../tests/store/format-1/log/00000001.seg");
        let frame = header_frame(file).unwrap();
        let header = str::from_utf8(frame.payload).unwrap();
        let rest = &file[MAGIC.len() + frame.bytes.len()..];
        for (field, number) in [(r#""previous":""#, 0), (r#""number":"#, 1)] {
            let changed = header.replace(&format!("{field}{number}"), &format!("{field}{}", u64::MAX));
            let damage = damage_in(&[MAGIC, &FrameType::Header.encode(changed.as_bytes()), rest].concat());
            assert!(damage.is_some_and(|damage| damage.contains("no log reaches")), "{changed}");
        }
    }
}
