//! Fuzzes the delta decoder, and checks that it undoes the delta encoder.

#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| driftlog_store::fuzzing::check_delta(input));
