#!/usr/bin/env bash
# Builds driftlog and its kubectl plugin for one platform, and packs them.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"
platform=${1:?usage: binaries.sh PLATFORM}
target=$(rust_target "$platform")

# Apple's compiler builds for both kinds of Mac. For every other pair of systems, zig compiles the C code and links.
build=zigbuild
if [[ $(uname) == Darwin && $platform == darwin-* ]]; then build=build; fi
cargo "$build" --locked --release --package driftlog --bins --target "$target"

tar -czf "$(archive_of "$platform")" LICENSE -C "$target_dir/$target/release" driftlog kubectl-driftlog
