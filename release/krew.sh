#!/usr/bin/env bash
# Writes the manifest from which krew installs `kubectl driftlog`, for each platform that has been built.
# shellcheck source=release/common.sh
source "$(dirname "$0")/common.sh"
homepage=${1:?usage: krew.sh HOMEPAGE DOWNLOAD_URL}
downloads=${2:?usage: krew.sh HOMEPAGE DOWNLOAD_URL}
platforms=$(built_platforms "${all_platforms[@]}")

exec >"$dist/driftlog.yaml"
cat <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: driftlog
spec:
  version: v$version
  homepage: $homepage
  shortDescription: See what changed in a cluster, and why it broke
  description: |
    Reads the history that driftlog records in a cluster, explains failures,
    and approves or pauses its remedies. It also reads must-gathers and audit
    logs with no cluster.
  platforms:
END
for platform in $platforms; do
  archive=$(archive_of "$platform")
  cat <<END
    - selector:
        matchLabels: {os: ${platform%-*}, arch: ${platform#*-}}
      uri: $downloads/$(basename "$archive")
      sha256: "$(sha256sum "$archive" | cut -d ' ' -f 1)"
      bin: kubectl-driftlog
END
done
