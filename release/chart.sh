#!/usr/bin/env bash
# Packs the chart, with the place of the released image as its default.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"
image=${1:?usage: chart.sh REGISTRY/NAME}

cp -R deploy/chart "$scratch/driftlog"
sed "s|^  repository: driftlog$|  repository: $image|" deploy/chart/values.yaml >"$scratch/driftlog/values.yaml"
helm template driftlog "$scratch/driftlog" >"$scratch/rendered"
grep -qF "image: $image:$version" "$scratch/rendered" || fail "the packed chart would not run $image:$version"
helm lint --strict --quiet "$scratch/driftlog"
helm package "$scratch/driftlog" --destination "$dist"
