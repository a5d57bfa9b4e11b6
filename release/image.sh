#!/usr/bin/env bash
# Builds the image around each Linux binary that binaries.sh has packed, and saves it as an OCI archive.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"
platforms=$(built_platforms linux-amd64 linux-arm64)

for platform in $platforms; do
  tar -xzf "$(archive_of "$platform")" -C "$scratch" driftlog
  release/image-files.sh "$scratch/driftlog" "$scratch/$platform/image"
  # Nothing runs during this build, so any machine can make the image of any architecture.
  buildah build --quiet --pull-never --disable-compression=false \
    --platform "${platform/-//}" --build-context "files=$scratch/$platform" \
    --label org.opencontainers.image.title=driftlog \
    --label "org.opencontainers.image.version=$version" \
    --label "org.opencontainers.image.revision=$(git rev-parse HEAD)" \
    --label org.opencontainers.image.licenses=Apache-2.0 \
    --file Containerfile --tag "oci-archive:$(image_of "$platform")" release
done
