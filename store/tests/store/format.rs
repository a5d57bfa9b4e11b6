//! Reads `format-1/`, a store that an earlier build wrote. Every later build must read it, so never regenerate it.

use std::fs;
use std::path::Path;

use driftlog_store::{Item, Selection, Store, Tuning};

use crate::history::{open, segments};

const HEAD: &str = "257:ec571462f4d347981987b138bc86d8ccb46ec1dbd6b328c7002e871937a9ae62";

#[test]
fn a_store_of_format_1_reads_to_its_head_and_opens_for_writing() {
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/store/format-1");
    let mut cursor = Store::open(&stored).unwrap().read(Selection::default()).unwrap();
    let mut state = Box::default();
    let mut decisions = 0;
    for item in cursor.by_ref() {
        match item.unwrap() {
            Item::Checkpoint(checkpoint) if checkpoint.seq == 1 => {
                assert!(checkpoint.state.is_initial());
                state = checkpoint.state;
            }
            Item::Checkpoint(checkpoint) => assert_eq!(checkpoint.state, state),
            Item::Entry(entry) => {
                decisions += entry.decisions.len();
                state.apply(&entry);
            }
            other => panic!("{other:?}"),
        }
    }
    assert_eq!(cursor.head().unwrap().to_string(), HEAD);
    assert_eq!(cursor.counts(), [198, 6]);
    assert_eq!(decisions, 39);

    let copy = tempfile::tempdir().unwrap();
    fs::create_dir(copy.path().join("log")).unwrap();
    for path in segments(&stored).into_iter().chain([stored.join("store.json")]) {
        fs::copy(&path, copy.path().join(path.strip_prefix(&stored).unwrap())).unwrap();
    }
    assert_eq!(open(copy.path(), Tuning::default()).1.state, *state);
}
