#!/usr/bin/env bash
# Runs the image that image.sh built for this machine, as the chart would, against a real API server.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"

case $(uname -m) in
  x86_64) image=$(image_of linux-amd64) ;;
  *) image=$(image_of linux-arm64) ;;
esac
[[ -f $image ]] || fail "there is no $image: run release/image.sh"
# Under CI=true a test fails, and does not skip itself, if it cannot get the API server.
CI=true DRIFTLOG_TEST_IMAGE=$image cargo test --locked --test e2e -- --ignored deployment::image | tee "$scratch/log"
grep -q ' 1 passed' "$scratch/log" || fail "the test of the image did not run"
