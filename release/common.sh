# shellcheck shell=bash disable=SC2034
# What the release scripts share. Each of them works in the repository's root, and leaves its files in $dist.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

target_dir=${CARGO_TARGET_DIR:-$PWD/target}
dist=${DIST:-$target_dir/dist}
mkdir -p "$dist"
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
all_platforms=(linux-amd64 linux-arm64 darwin-amd64 darwin-arm64)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

fail() {
  echo "error: $*" >&2
  exit 1
}

# Prints the Rust target for a platform, which is named as in Kubernetes and krew.
rust_target() {
  case $1 in
    linux-amd64) echo x86_64-unknown-linux-musl ;;
    linux-arm64) echo aarch64-unknown-linux-musl ;;
    darwin-amd64) echo x86_64-apple-darwin ;;
    darwin-arm64) echo aarch64-apple-darwin ;;
    *) fail "$1 is none of ${all_platforms[*]}" ;;
  esac
}

archive_of() {
  echo "$dist/driftlog-$version-$1.tar.gz"
}

image_of() {
  echo "$dist/driftlog-$version-$1.oci.tar"
}

# Prints those of the given platforms whose archive has been built, and fails if there is none.
built_platforms() {
  local platform built=()
  for platform in "$@"; do
    if [[ -f $(archive_of "$platform") ]]; then built+=("$platform"); fi
  done
  ((${#built[@]})) || fail "$dist has no binaries for any of $*: run release/binaries.sh"
  echo "${built[@]}"
}
