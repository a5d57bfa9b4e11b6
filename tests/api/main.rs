//! Fails to compile if a public item of a release is removed or changed.
//!
//! Each release has a generated file here, which uses all its public items with their exact types. Comparing two
//! lists of items would not do, because an item that is renamed or moved to another crate stays as an alias.
//!
//! To add a release, check it out and run these with its own toolchain:
//!
//! ```sh
//! RUSTC_BOOTSTRAP=1 RUSTDOCFLAGS='-Zunstable-options --output-format json --document-hidden-items' \
//!   cargo doc --workspace --exclude driftlog-tests --lib --no-deps
//! cargo run --example generate-api-check -- target/doc/driftlog_*.json > tests/api/release_COMMIT.rs
//! ```

#![allow(deprecated, unused, clippy::all)]

include!("release_b73c90b.rs");

fn main() {
    println!("the public items of every release compile");
}
