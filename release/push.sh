#!/usr/bin/env bash
# Pushes the images under one tag, and the chart, to a registry to which buildah and helm are logged in.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"
image=${1:?usage: push.sh REGISTRY/NAME}
platforms=$(built_platforms linux-amd64 linux-arm64)

# A registry on this machine, as for a trial of this script, has no TLS.
buildah_flags=() helm_flags=()
if [[ $image == 127.0.0.1:* ]]; then buildah_flags=(--tls-verify=false) helm_flags=(--plain-http); fi

list=driftlog-release-$$
buildah manifest create "$list"
for platform in $platforms; do
  buildah manifest add "$list" "oci-archive:$(image_of "$platform")"
done
buildah manifest push --quiet --all --rm "${buildah_flags[@]}" "$list" "docker://$image:$version"
helm push "${helm_flags[@]}" "$dist/driftlog-$version.tgz" "oci://$image/chart"
