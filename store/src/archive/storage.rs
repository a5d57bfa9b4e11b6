//! What the archive needs from a bucket.

use std::io;
use std::ops::Range;

/// A prefix in object storage. Keys are relative to that prefix, with `/` between folders. Every call blocks.
pub trait ObjectStorage: Send + Sync {
    /// The address of the prefix, without a trailing slash: `s3://BUCKET/PREFIX`.
    fn url(&self) -> String;

    /// Creates or replaces an object.
    fn put(&self, key: &str, bytes: Vec<u8>) -> io::Result<()>;

    /// Fetches an object, or only a range of its bytes. Fails with [`io::ErrorKind::NotFound`] if there is none.
    fn get(&self, key: &str, range: Option<Range<u64>>) -> io::Result<Vec<u8>>;

    /// Lists every object at any depth in `folder`, as its key relative to that folder and its size in bytes.
    /// An empty `folder` stands for the prefix itself.
    fn objects_in(&self, folder: &str) -> io::Result<Vec<(String, u64)>>;

    /// Lists the names of the folders directly under the prefix.
    fn folders(&self) -> io::Result<Vec<String>>;
}
