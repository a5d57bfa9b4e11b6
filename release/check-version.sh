#!/usr/bin/env bash
# Fails unless the chart, and the tag if one is given, have the version of the crates.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"

for key in version appVersion; do
  grep -qxF "$key: $version" deploy/chart/Chart.yaml || fail "deploy/chart/Chart.yaml needs the line '$key: $version'"
done
[[ ${1:-v$version} == "v$version" ]] || fail "the tag is $1, but Cargo.toml has the version $version"
