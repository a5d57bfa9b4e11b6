#!/usr/bin/env bash
# Builds driftlog and its kubectl plugin for one platform, and packs them. For Linux it needs Debian's musl-tools.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"
platform=${1:?usage: binaries.sh PLATFORM}
target=$(rust_target "$platform")

cargo build --locked --release --package driftlog --bins --target "$target"

tar -czf "$(archive_of "$platform")" LICENSE -C "$target_dir/$target/release" driftlog kubectl-driftlog
