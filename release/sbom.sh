#!/usr/bin/env bash
# Lists the crates of Cargo.lock as an SPDX document. The lock file serves every platform, and the tests too.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"

cp Cargo.lock "$scratch"
SYFT_CHECK_FOR_APP_UPDATE=false syft scan --quiet "dir:$scratch" --source-name driftlog --source-version "$version" \
  --output "spdx-json=$dist/driftlog-$version.spdx.json"
