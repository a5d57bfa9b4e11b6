//! The uploader and the reader of the archive, on a bucket in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, ErrorKind};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use driftlog_store::archive::{Archive, ObjectStorage, Uploader};
use driftlog_store::{Error, Item, Selection, Store};

use crate::history::{History, small};

#[derive(Clone, Default)]
struct MemoryBucket {
    objects: Arc<Mutex<BTreeMap<String, Vec<u8>>>>,
    /// If set, an upload fails once the bucket has this many objects.
    capacity: Arc<Mutex<Option<usize>>>,
}

impl ObjectStorage for MemoryBucket {
    fn url(&self) -> String {
        "s3://archive/east".into()
    }

    fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()> {
        let mut objects = self.objects.lock().unwrap();
        if self.capacity.lock().unwrap().is_some_and(|capacity| objects.len() >= capacity) {
            return Err(ErrorKind::StorageFull.into());
        }
        objects.insert(key.into(), bytes);
        Ok(())
    }

    fn get(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>> {
        let bytes = self.objects.lock().unwrap().get(key).cloned().ok_or(ErrorKind::NotFound)?;
        Ok(match range {
            Some(range) => bytes[range.start as usize..range.end as usize].to_vec(),
            None => bytes,
        })
    }

    fn objects_in(&self, folder: &str) -> io::Result<Vec<(String, u64)>> {
        let relative = |key: &String| Some(Path::new(key).strip_prefix(folder).ok()?.to_str()?.to_owned());
        let objects = self.objects.lock().unwrap();
        Ok(objects.iter().filter_map(|(key, bytes)| Some((relative(key)?, bytes.len() as u64))).collect())
    }

    fn folders(&self) -> io::Result<Vec<String>> {
        let objects = self.objects.lock().unwrap();
        let folders: BTreeSet<_> = objects.keys().filter_map(|key| Some(key.split_once('/')?.0.to_owned())).collect();
        Ok(folders.into_iter().collect())
    }
}

#[test]
fn after_a_failed_upload_the_archive_catches_up_and_reads_like_the_store() {
    let history = History::new(50, 300);
    let dir = history.stored(small());
    let store = Store::open(dir.path()).unwrap();
    let bucket = MemoryBucket::default();
    let archive = Archive::new(bucket.clone());
    let mut uploader = Uploader::new(archive.clone(), store.clone());
    let sealed = store.sealed_after(0).unwrap();

    // The manifest, the first segment, the progress file and the second segment fit.
    *bucket.capacity.lock().unwrap() = Some(4);
    assert!(uploader.catch_up().unwrap_err().is_environmental());
    assert_eq!(uploader.backlog(), sealed.len() - 1);
    *bucket.capacity.lock().unwrap() = None;
    uploader.catch_up().unwrap();
    assert_eq!(uploader.backlog(), 0);

    let id = &store.manifest().id;
    let keys = Vec::from_iter(bucket.objects.lock().unwrap().keys().cloned());
    assert_eq!(keys[..2], [format!("{id}/archived.json"), format!("{id}/log/00000001.seg")]);

    let archived = archive.open_store().unwrap();
    assert_eq!(archived.dir(), Path::new(&format!("s3://archive/east/{id}")));
    assert_eq!(archived.archived_from().unwrap(), Some(1));
    let entry = |item| if let Ok(Item::Entry(entry)) = item { Some(entry) } else { None };
    let entries = Vec::from_iter(archived.read(Selection::default()).unwrap().filter_map(entry));
    let (last_head, _) = sealed.last().unwrap().end.unwrap();
    assert_eq!(entries, history.entries[..history.before(last_head.seq() + 1)]);
}

#[test]
fn a_new_store_finds_its_predecessor_and_a_reader_must_then_choose_one() {
    let archive = Archive::new(MemoryBucket::default());
    assert!(matches!(archive.open_store(), Err(Error::EmptyArchive { .. })));

    let dirs = [51, 52].map(|seed| History::new(seed, 150).stored(small()));
    let [mut old, mut new] =
        dirs.each_ref().map(|dir| Uploader::new(archive.clone(), Store::open(dir.path()).unwrap()));
    assert_eq!(old.predecessor().unwrap(), None);
    old.catch_up().unwrap();
    assert_eq!(new.predecessor().unwrap().unwrap().store, Store::open(dirs[0].path()).unwrap().manifest().id);
    new.catch_up().unwrap();
    assert_eq!(new.predecessor().unwrap(), None);

    assert!(matches!(archive.open_store(), Err(Error::SeveralArchivedStores { stores, .. }) if stores.len() == 2));
}
