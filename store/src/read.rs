//! Reading a store. Readers take no lock and write nothing, so they work beside a daemon and on a read-only copy.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use driftlog_engine::{Entry, Kind, ObjectKey, State, Time};

use crate::decode::{KindFilter, Unit};
use crate::header::{list_segments, peek_header, segment_path};
use crate::segment::SegmentReader;
use crate::{Damage, Error, Head, Manifest, Result, files, wire};

#[derive(Debug, Clone)]
pub struct Store {
    dir: PathBuf,
    manifest: Manifest,
}

/// Which part of the log to read. By default, all of it.
#[derive(Clone)]
pub struct Selection {
    from: Option<Time>,
    kinds: KindFilter,
    object: Option<ObjectKey>,
}

impl Default for Selection {
    fn default() -> Selection {
        Selection { from: None, kinds: Arc::new(|_| true), object: None }
    }
}

impl Selection {
    /// Starts at the last checkpoint that is not after `time`.
    pub fn from(self, time: Time) -> Selection {
        Selection { from: Some(time), ..self }
    }

    /// Rebuilds objects only of these kinds. Events of others come as [`Input::Omitted`](driftlog_engine::Input).
    pub fn kinds(self, wanted: impl Fn(&Kind) -> bool + Send + Sync + 'static) -> Selection {
        Selection { kinds: Arc::new(wanted), ..self }
    }

    /// Reads only the first segment and those that may have an event about this object.
    pub fn touching(self, object: ObjectKey) -> Selection {
        Selection { object: Some(object), ..self }
    }
}

#[derive(Debug)]
#[non_exhaustive]
pub enum Item {
    Checkpoint(Checkpoint),
    Entry(Entry),
    /// Reading goes on at the next checkpoint, if there is one.
    Damage(Damage),
}

/// The state at the start of a segment.
#[derive(Debug)]
#[non_exhaustive]
pub struct Checkpoint {
    pub state: Box<State>,
    /// The number of the next record.
    pub seq: u64,
    /// The entries read so far lead to exactly this point, so a reader that folds them has this state already.
    pub continues: bool,
}

impl Store {
    pub fn open(dir: &Path) -> Result<Store> {
        Ok(Store { dir: dir.into(), manifest: Manifest::read(dir)? })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    pub fn manifest(&self) -> &Manifest {
        &self.manifest
    }

    /// The bytes of the log and of the views.
    pub fn disk_use(&self) -> [u64; 2] {
        ["log", "views"].map(|part| files::size(&self.dir.join(part)))
    }

    pub fn read(&self, selection: Selection) -> Result<Cursor> {
        let mut segments = list_segments(&self.dir.join("log"))?;
        let mut expected = Some((1, Head::default()));
        if let Some(from) = selection.from {
            let mut start = segments.len().saturating_sub(1);
            while start > 0 && peek_header(&segments[start].1)?.is_none_or(|header| header.time > from) {
                start -= 1;
            }
            segments.drain(..start);
            expected = expected.filter(|_| start == 0);
        }
        let (segments, manifest) = (segments.into(), self.manifest.clone());
        Ok(Cursor {
            segments,
            manifest,
            selection,
            reader: None,
            expected,
            continues: false,
            counts: [0; 2],
            head: None,
            successor: None,
        })
    }
}

/// Yields checkpoints and entries in order.
pub struct Cursor {
    segments: VecDeque<(u64, PathBuf)>,
    manifest: Manifest,
    selection: Selection,
    reader: Option<SegmentReader>,
    /// The number of the next segment and the head that it must start from, where those are known.
    expected: Option<(u64, Head)>,
    continues: bool,
    /// Events read and objects alive, in the segments that are closed.
    counts: [u64; 2],
    head: Option<Head>,
    successor: Option<PathBuf>,
}

impl Cursor {
    /// The head after the last item, if a commit ends there.
    pub fn head(&self) -> Option<Head> {
        self.reader.as_ref().map_or(self.head, SegmentReader::head)
    }

    /// The events read so far and the objects alive now, also of kinds that were not rebuilt.
    pub fn counts(&self) -> [u64; 2] {
        self.reader
            .as_ref()
            .map_or(self.counts, |reader| [self.counts[0] + reader.decoder.events, reader.decoder.alive])
    }

    /// The segment that must follow the last one read, if that one is sealed.
    pub fn successor(&self) -> Option<&Path> {
        self.successor.as_deref()
    }

    /// Opens the next segment. A break between it and the last one is damage, but the segment is still read.
    fn open_next(&mut self, number: u64, path: &Path) -> Result<Option<Damage>> {
        let expected = self.expected.take();
        let reader = SegmentReader::open(path, self.selection.kinds.clone())?;
        let (header, is_first) = (&reader.header, self.head.is_none());
        let reason = match expected {
            _ if header.manifest != self.manifest => Some("the segment does not match store.json".into()),
            _ if header.number != number => Some(format!("the file holds segment {}", header.number)),
            Some((next, head)) if next != number => Some(format!(
                "records {} to {} are missing with the segment before it",
                head.seq + 1,
                header.previous.seq
            )),
            Some((_, head)) if head != header.previous => {
                Some(format!("it follows {}, but the segment before it ends at {head}", header.previous))
            }
            _ => None,
        };
        self.continues = !is_first && expected.is_some() && reason.is_none();
        let untouched = self.selection.object.as_ref().is_some_and(|key| reader.rules_out(wire::fingerprint(key)));
        self.reader = Some(reader).filter(|_| is_first || !untouched);
        let after_seq = expected.map_or(0, |(_, head)| head.seq);
        Ok(reason.map(|reason| Damage { path: path.into(), bytes: 0..0, after_seq, reason, is_torn_tail: false }))
    }

    fn close(&mut self, is_whole: bool) {
        self.counts = self.counts();
        if let Some(reader) = self.reader.take() {
            self.head = Some(reader.last_head());
            let dir = reader.path.parent().filter(|_| reader.sealed);
            self.successor = dir.map(|dir| segment_path(dir, reader.header.number + 1));
            self.expected = is_whole.then(|| (reader.header.number + 1, reader.last_head()));
        }
    }

    fn advance(&mut self) -> Result<Option<Item>> {
        loop {
            let Some(reader) = &mut self.reader else {
                let Some((number, path)) = self.segments.pop_front() else { return Ok(None) };
                match self.open_next(number, &path)? {
                    Some(damage) => return Ok(Some(Item::Damage(damage))),
                    None => continue,
                }
            };
            match reader.next()? {
                Some(Unit::Entry(entry)) => return Ok(Some(Item::Entry(entry))),
                Some(Unit::Checkpoint(state)) => {
                    let seq = reader.decoder.place.seq;
                    return Ok(Some(Item::Checkpoint(Checkpoint { state, seq, continues: self.continues })));
                }
                None => self.close(true),
            }
        }
    }
}

impl Iterator for Cursor {
    type Item = Result<Item>;

    fn next(&mut self) -> Option<Result<Item>> {
        match self.advance() {
            Err(Error::Damaged(mut damage)) => {
                damage.after_seq = damage.after_seq.max(self.head.map_or(0, |head| head.seq));
                damage.is_torn_tail &= self.segments.is_empty();
                self.close(false);
                Some(Ok(Item::Damage(damage)))
            }
            Err(error) => {
                (self.reader, self.segments) = (None, VecDeque::new());
                Some(Err(error))
            }
            Ok(item) => item.map(Ok),
        }
    }
}
