#!/usr/bin/env bash
# Writes SHA256SUMS for every file of the release. It runs after the scripts that make them.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"

cd "$dist"
sha256sum driftlog* >SHA256SUMS
