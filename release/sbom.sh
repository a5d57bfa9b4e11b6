#!/usr/bin/env bash
# Lists the crates that go into the binaries of any platform, as an SPDX document.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"

for platform in "${all_platforms[@]}"; do
  cargo tree --locked --package driftlog --edges normal --target "$(rust_target "$platform")" --prefix none
done >"$scratch/shipped"

# Cargo.lock also has the crates of the tests and of other systems, so syft gets a copy without them. The second and
# fourth fields of a paragraph, split at quotes, are a crate's name and version.
mkdir "$scratch/source"
awk 'NR == FNR { shipped[$1, $2]; next } !/^\[\[package/ || ($2, "v" $4) in shipped' \
  "$scratch/shipped" RS= ORS='\n\n' FS='"' Cargo.lock >"$scratch/source/Cargo.lock"

SYFT_CHECK_FOR_APP_UPDATE=false syft scan --quiet "dir:$scratch/source" --source-name driftlog \
  --source-version "$version" --output "spdx-json=$dist/driftlog-$version.spdx.json"
