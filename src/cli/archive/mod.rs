//! Sealed segments in S3-compatible storage, laid out as a store: `PREFIX/STORE-ID/log/00000001.seg`.

mod disk;
mod upload;

use std::io;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use driftlog_adapters::Bucket;
use driftlog_engine::Time;
use driftlog_store::Store;
use serde::{Deserialize, Serialize};
pub use upload::Uploader;

use crate::cli::exit::Environment;
use crate::render::terminal::tell;

const MANIFEST: &str = "store.json";
const TIP: &str = "archived.json";

/// How far a store is archived. It is written after each segment.
#[derive(Clone, Serialize, Deserialize)]
struct Tip {
    /// The uid of the cluster, or else its address.
    cluster: String,
    first: u64,
    segment: u64,
    head: String,
    until: Time,
}

pub fn is_url(path: &std::path::Path) -> bool {
    path.to_str().is_some_and(|text| text.starts_with("s3://"))
}

fn tip_of(store: &Bucket) -> io::Result<Option<Tip>> {
    match store.get(TIP, None) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        json => Ok(Some(serde_json::from_slice(&json?)?)),
    }
}

/// The stores under a prefix, by their ids, oldest first.
fn stores_in(bucket: &Bucket) -> io::Result<Vec<(String, Tip)>> {
    let mut stores = Vec::new();
    for id in bucket.folders()? {
        stores.extend(tip_of(&bucket.below(&id))?.map(|tip| (id, tip)));
    }
    stores.sort_by_key(|(_, tip)| tip.until);
    Ok(stores)
}

/// The URL of a store, or of an archive that holds just one.
pub fn open(url: &str) -> Result<Store> {
    let mut bucket = Bucket::open(url).with_context(|| url.to_owned())?;
    let unreachable = || Environment(format!("cannot read {url}"));
    if tip_of(&bucket).with_context(unreachable)?.is_none() {
        match stores_in(&bucket).with_context(unreachable)?.as_slice() {
            [] => bail!("nothing is archived at {url}; a daemon archives a segment once it is sealed"),
            [(only, _)] => bucket = bucket.below(only),
            several => {
                let line = |(id, tip): &(String, Tip)| {
                    format!("{} (until {})", bucket.below(id).url(), tip.until.whole_seconds())
                };
                bail!(
                    "{url} holds several stores; pass one of {}",
                    Vec::from_iter(several.iter().map(line)).join(", ")
                );
            }
        }
        tell(format_args!("Reading the store {}", bucket.url()));
    }
    let root = std::path::PathBuf::from(bucket.url());
    Ok(Store::open_on(Arc::new(disk::BucketDisk::new(bucket).with_context(unreachable)?), &root)?)
}
