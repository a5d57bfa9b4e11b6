//! Holds pieces until their source has been read, and gives them back in order of time.
//!
//! Audit logs run to gigabytes with lines out of order, so pieces wait in sorted runs, compressed, in memory.

use std::io::{self, BufRead, BufReader, Cursor, Write};

use super::piece::{Lane, Piece, Timed};
use crate::Error;

const RUN_BYTES: usize = 64 << 20;

#[derive(Default)]
pub(super) struct Spool {
    open: Vec<Timed>,
    open_bytes: usize,
    runs: Vec<Vec<u8>>,
}

impl Spool {
    pub fn push(&mut self, piece: Timed, bytes: usize) -> io::Result<()> {
        self.open.push(piece);
        self.open_bytes += bytes + size_of::<Piece>();
        if self.open_bytes >= RUN_BYTES { self.seal() } else { Ok(()) }
    }

    pub fn seal(&mut self) -> io::Result<()> {
        self.open.sort_by_key(|(time, _)| *time);
        let mut run = io::BufWriter::new(zstd::Encoder::new(Vec::new(), 1)?);
        for piece in self.open.drain(..) {
            serde_json::to_writer(&mut run, &piece)?;
            run.write_all(b"\n")?;
        }
        self.runs.push(run.into_inner()?.finish()?);
        self.open_bytes = 0;
        Ok(())
    }

    /// One lane, so that pieces of equal time keep the order that they came in.
    pub fn into_lane(mut self, label: String) -> Lane {
        self.open.sort_by_key(|(time, _)| *time);
        let mut runs: Vec<_> = self.runs.into_iter().map(|run| unpack(run, label.clone()).peekable()).collect();
        runs.push((Box::new(self.open.into_iter().map(Ok)) as Pieces).peekable());
        let merged = std::iter::from_fn(move || {
            let times = runs
                .iter_mut()
                .enumerate()
                .filter_map(|(index, run)| run.peek().map(|next| (next.as_ref().ok().map(|(time, _)| *time), index)));
            let (_, earliest) = times.min()?;
            runs[earliest].next()
        });
        Lane { label, pieces: Box::new(merged) }
    }
}

type Pieces = Box<dyn Iterator<Item = crate::Result<Timed>>>;

fn unpack(run: Vec<u8>, label: String) -> Pieces {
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
    use crate::capture::piece::{Cover, Snapshot};

    #[test]
    fn a_snapshot_comes_back_from_a_sealed_run() {
        let json = br#"{"apiVersion":"v1","kind":"Node","metadata":{"name":"n1"}}"#;
        let node = Arc::new(Redactor::new([0; 32]).object(json).unwrap());
        let (mut spool, mut snapshot) = (Spool::default(), Snapshot::default());
        snapshot.covers.insert(Scope::new(node.key().kind.clone(), None), Cover::default());
        snapshot.add(node.clone());
        spool.push((Time::default(), Piece::Snapshot(Box::new(snapshot))), RUN_BYTES).unwrap();
        let Some(Ok((_, Piece::Snapshot(back)))) = spool.into_lane(String::new()).pieces.next() else { panic!("lost") };
        assert_eq!((&back.objects[node.key()], back.nodes().count()), (&node, 1));
    }

    #[test]
    fn runs_merge_by_time_and_keep_the_order_of_equals() {
        let mut spool = Spool::default();
        for (index, time) in [5, 1, 3, 1, 4, 3, 0].into_iter().enumerate() {
            let piece = Piece::Notice(Box::new(Notice::Gap { reason: index.to_string() }));
            spool.push((Time::from_micros(time), piece), RUN_BYTES / 3).unwrap();
        }
        assert_eq!(spool.runs.len(), 2);
        let order = spool.into_lane(String::new()).pieces.map(|piece| match piece.unwrap().1 {
            Piece::Notice(notice) => {
                serde_json::to_value(notice).unwrap()["gap"]["reason"].as_str().unwrap().to_owned()
            }
            _ => unreachable!(),
        });
        assert_eq!(order.collect::<String>(), "6132540");
    }
}
