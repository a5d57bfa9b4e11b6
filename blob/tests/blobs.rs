//! Whatever the cache has evicted, a blob gives back its text.

#![cfg(test)]

use driftlog_blob::delta::DeltaEncoder;
use driftlog_blob::{Blob, Similarity, set_cache_size};
use fastrand::Rng;

/// The tests share one cache, so each sets the same size. With this one, nearly every read rebuilds its text.
fn use_no_cache() {
    set_cache_size(0);
}

fn text(rng: &mut Rng, length: usize) -> Vec<u8> {
    std::iter::repeat_with(|| rng.alphanumeric() as u8).take(length).collect()
}

fn edited(rng: &mut Rng, text: &[u8]) -> Vec<u8> {
    let from = rng.usize(..=text.len());
    let to = text.len().min(from + rng.usize(..40));
    let length = rng.usize(..40);
    [&text[..from], &self::text(rng, length), &text[to..]].concat()
}

/// Makes, reads and drops blobs at random, in groups that are often wrong about what is alike.
fn exercise(seed: u64, steps: usize) {
    let mut rng = Rng::with_seed(seed);
    let mut blobs: Vec<(Blob, Vec<u8>)> = Vec::new();
    for _ in 0..steps {
        let similarity = Similarity([rng.u32(..20), rng.u32(..4), 0]);
        let at = rng.usize(..blobs.len().max(1));
        match (rng.usize(..6), blobs.get(at)) {
            (0, _) | (_, None) => {
                let length = [0, 1, 300, 5000][rng.usize(..4)];
                let text = text(&mut rng, length);
                blobs.push((Blob::new(text.clone(), similarity), text));
            }
            (1, Some((_, earlier))) => {
                let text = edited(&mut rng, earlier);
                blobs.push((Blob::new(text.clone(), similarity), text));
            }
            (2, Some((base, earlier))) => {
                let text = edited(&mut rng, earlier);
                let delta = DeltaEncoder::default().encode(earlier, &text);
                blobs.push((Blob::from_delta(Some(base.clone()), &delta, similarity).unwrap(), text));
            }
            (3, _) => drop(blobs.swap_remove(at)),
            (_, Some((blob, text))) => assert_eq!((blob.size(), &*blob.read()), (text.len(), &text[..]), "seed {seed}"),
        }
    }
    assert!(blobs.iter().all(|(blob, text)| *blob.read() == **text), "seed {seed}");
}

#[test]
fn every_blob_gives_its_text_while_other_threads_evict_it() {
    use_no_cache();
    std::thread::scope(|scope| (0..4).for_each(|seed| _ = scope.spawn(move || exercise(seed, 3000))));
}

#[test]
fn the_versions_of_a_large_text_come_back_in_any_order() {
    use_no_cache();
    let mut rng = Rng::with_seed(1);
    let first = text(&mut rng, 100_000);
    let texts = Vec::from_iter(std::iter::successors(Some(first), |text| Some(edited(&mut rng, text))).take(200));
    let mut blobs = Vec::from_iter(texts.iter().map(|text| (Blob::new(text.clone(), Similarity([77; 3])), text)));
    rng.shuffle(&mut blobs);
    assert!(blobs.into_iter().all(|(blob, text)| *blob.read() == **text));
}

#[test]
fn a_long_chain_of_deltas_is_read_and_dropped_without_recursion() {
    use_no_cache();
    let text = b"the same text in every version";
    let delta = DeltaEncoder::default().encode(text, text);
    let chain = || {
        let next = |base, _| Blob::from_delta(Some(base), &delta, Similarity::default()).unwrap();
        (0..200_000).fold(Blob::new(text.to_vec(), Similarity::default()), next)
    };
    drop(chain());
    assert_eq!(*chain().read(), *text);
}

#[test]
fn a_delta_that_copies_more_than_its_base_has_is_refused() {
    let text = b"a base that is long enough to be copied from";
    let delta = DeltaEncoder::default().encode(text, text);
    let short = Blob::new(text[..10].to_vec(), Similarity::default());
    assert!(Blob::from_delta(Some(short), &delta, Similarity::default()).is_none());
    assert!(Blob::from_delta(None, &delta, Similarity::default()).is_none());
}
