//! Checks the delta decoder on any bytes, and that any two versions survive encoding and decoding.

use driftlog_blob::delta::{self, DeltaEncoder};
use driftlog_blob::{Blob, Similarity};

/// The input is two versions of an object, a line each, and then any bytes to try as a delta against the first.
pub fn check_delta(input: &[u8]) {
    let mut parts = input.splitn(3, |byte| *byte == b'\n');
    let first = parts.next().unwrap_or_default();
    let second = parts.next().unwrap_or_default();
    let arbitrary = parts.next().unwrap_or_default();

    if let Some(length) = delta::target_length(first.len(), arbitrary) {
        let mut target = Vec::new();
        delta::apply_into(first, arbitrary, &mut target);
        assert_eq!(target.len(), length, "a delta gave another length than it promised");
    }

    // One encoder makes the whole chain, since a writer's table keeps the offsets of earlier objects.
    let mut encoder = DeltaEncoder::default();
    let mut base = None;
    let mut previous: &[u8] = &[];
    let mut chain = Vec::new();
    for version in [first, second, first] {
        let stored = Blob::from_delta(base, &encoder.encode(previous, version), Similarity::default())
            .expect("the encoder's delta fits its base");
        base = Some(stored.clone());
        previous = version;
        chain.push((stored, version));
    }
    // The newest comes first, so that it is rebuilt through the whole chain.
    for (stored, version) in chain.into_iter().rev() {
        assert_eq!(&*stored.read(), version, "a version did not survive the round trip");
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_check_passes_on_two_versions_and_a_delta() {
        super::check_delta(
            b"{\"name\":\"a-long-enough-name\",\"n\":1}\n{\"name\":\"a-long-enough-name\",\"n\":22}\n\x01x\x03\x02",
        );
    }
}
