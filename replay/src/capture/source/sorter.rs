//! Sorts the records of a source by time.
//!
//! Audit logs can have gigabytes of lines that are out of order, so records wait in memory as sorted, compressed runs.

use std::io::{self, BufRead, BufReader, Cursor, Write};

use crate::Error;
use crate::capture::record::{CaptureRecord, RecordStream, Records, TimedRecord};

/// The size of the records in one run, before compression.
const RUN_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct RecordSorter {
    unsorted: Vec<TimedRecord>,
    unsorted_bytes: usize,
    runs: Vec<Vec<u8>>,
}

impl RecordSorter {
    pub fn push(&mut self, record: TimedRecord, bytes: usize) -> io::Result<()> {
        self.unsorted.push(record);
        self.unsorted_bytes += bytes + size_of::<CaptureRecord>();
        if self.unsorted_bytes >= RUN_BYTES { self.compress_run() } else { Ok(()) }
    }

    fn compress_run(&mut self) -> io::Result<()> {
        self.unsorted.sort_by_key(|(time, _)| *time);
        let mut run = io::BufWriter::new(zstd::Encoder::new(Vec::new(), 1)?);
        for record in self.unsorted.drain(..) {
            serde_json::to_writer(&mut run, &record)?;
            run.write_all(b"\n")?;
        }
        self.runs.push(run.into_inner()?.finish()?);
        self.unsorted_bytes = 0;
        Ok(())
    }

    /// Merges the runs. Records with the same time keep the order in which they were pushed.
    pub fn into_stream(mut self, label: String) -> RecordStream {
        self.unsorted.sort_by_key(|(time, _)| *time);
        let mut runs: Vec<_> = self.runs.into_iter().map(|run| decompress_run(run, label.clone()).peekable()).collect();
        runs.push((Box::new(self.unsorted.into_iter().map(Ok)) as Records).peekable());
        let merged = std::iter::from_fn(move || {
            let times = runs
                .iter_mut()
                .enumerate()
                .filter_map(|(index, run)| run.peek().map(|next| (next.as_ref().ok().map(|(time, _)| *time), index)));
            let (_, earliest) = times.min()?;
            runs[earliest].next()
        });
        RecordStream { label, records: Box::new(merged) }
    }
}

fn decompress_run(run: Vec<u8>, label: String) -> Records {
    let failed = move |source| Error::Unreadable { path: label.clone().into(), source };
    match zstd::Decoder::with_buffer(Cursor::new(run)) {
        Ok(decoder) => {
            let lines = BufReader::new(decoder).lines();
            Box::new(lines.map(move |line| line.and_then(|line| Ok(serde_json::from_str(&line)?)).map_err(&failed)))
        }
        Err(error) => Box::new([Err(failed(error))].into_iter()),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use driftlog_engine::{Notice, Redactor, Scope, Time};

    use super::*;
    use crate::capture::snapshot::{CompleteList, Snapshot};

    #[test]
    fn a_snapshot_survives_a_compressed_run() {
        let json = br#"{"apiVersion":"v1","kind":"Node","metadata":{"name":"n1"}}"#;
        let node = Arc::new(Redactor::new([0; 32]).object(json).unwrap());
        let mut sorter = RecordSorter::default();
        let mut snapshot = Snapshot::default();
        snapshot.complete_lists.insert(Scope::new(node.key().kind.clone(), None), CompleteList::default());
        snapshot.add(node.clone());
        sorter.push((Time::default(), CaptureRecord::Snapshot(Box::new(snapshot))), RUN_BYTES).unwrap();
        let Some(Ok((_, CaptureRecord::Snapshot(back)))) = sorter.into_stream(String::new()).records.next() else {
            panic!("the snapshot did not come back")
        };
        assert_eq!((&back.objects[node.key()], back.nodes().count()), (&node, 1));
    }

    #[test]
    fn runs_merge_by_time_and_keep_the_order_of_equals() {
        let mut sorter = RecordSorter::default();
        for (index, time) in [5, 1, 3, 1, 4, 3, 0].into_iter().enumerate() {
            let record = CaptureRecord::Notice(Box::new(Notice::Gap { reason: index.to_string() }));
            sorter.push((Time::from_micros(time), record), RUN_BYTES / 3).unwrap();
        }
        assert_eq!(sorter.runs.len(), 2);
        let order = sorter.into_stream(String::new()).records.map(|record| match record.unwrap().1 {
            CaptureRecord::Notice(notice) => {
                serde_json::to_value(notice).unwrap()["gap"]["reason"].as_str().unwrap().to_owned()
            }
            _ => unreachable!(),
        });
        assert_eq!(order.collect::<String>(), "6132540");
    }
}
