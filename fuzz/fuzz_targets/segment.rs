//! Fuzzes the segment decoder. An input is a segment file.

#![no_main]

use driftlog_store::fuzzing::{check_segment, mutate_segment};
use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};

/// One mutation may lengthen a record by this many bytes.
const MAX_GROWTH: usize = 256;

fuzz_target!(|file: &[u8]| check_segment(file));

fuzz_mutator!(|buffer: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match mutate_segment(&buffer[..size], seed.into(), mutate).filter(|file| file.len() <= max_size) {
        Some(file) => {
            buffer[..file.len()].copy_from_slice(&file);
            file.len()
        }
        None => fuzzer_mutate(buffer, size, max_size),
    }
});

fn mutate(bytes: &mut Vec<u8>) {
    let size = bytes.len();
    bytes.resize(size + MAX_GROWTH, 0);
    let new_size = fuzzer_mutate(bytes, size, size + MAX_GROWTH);
    bytes.truncate(new_size);
}
