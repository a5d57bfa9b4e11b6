# A tag such as v1.2.3 makes a release. Started by hand, this builds and tests the same files, and publishes nothing.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: "1.95"

jobs:
  binaries:
    strategy:
      matrix:
        include:
          - {platform: linux-amd64, runner: ubuntu-24.04}
          - {platform: linux-arm64, runner: ubuntu-24.04-arm}
          - {platform: darwin-amd64, runner: macos-15}
          - {platform: darwin-arm64, runner: macos-15}
    runs-on: ${{ matrix.runner }}
    env:
      PLATFORM: ${{ matrix.platform }}
      TAG: ${{ github.event_name == 'push' && github.ref_name || '' }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: release/check-version.sh "$TAG"
      - name: Install Rust
        run: |
          source release/common.sh
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$(rust_target "$PLATFORM")"
      - name: Install musl
        if: runner.os == 'Linux'
        run: sudo apt-get update && sudo apt-get install --yes musl-tools
      - run: release/binaries.sh "$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: binaries-${{ matrix.platform }}
          path: target/dist/*.tar.gz
          if-no-files-found: error

  assemble:
    needs: binaries
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          pattern: binaries-*
          merge-multiple: true
          path: target/dist
      - name: Install Rust, helm and syft
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
          "$CONDA/bin/conda" create --yes --quiet --override-channels --channel conda-forge --prefix "$RUNNER_TEMP/tools" kubernetes-helm=4 syft=1
          echo "$RUNNER_TEMP/tools/bin" >>"$GITHUB_PATH"
      - run: release/image.sh
      # Only root can run a container as another user with no help from a container engine.
      - run: sudo --preserve-env env "PATH=$PATH" "HOME=$HOME" release/test-image.sh
      - run: release/chart.sh "${IMAGE:?set the repository variable IMAGE to REGISTRY/NAME}"
        env:
          IMAGE: ${{ vars.IMAGE }}
      - run: release/sbom.sh
      - run: release/krew.sh "$HOMEPAGE" "$HOMEPAGE/releases/download/$GITHUB_REF_NAME"
        env:
          HOMEPAGE: ${{ github.server_url }}/${{ github.repository }}
      - run: release/checksums.sh
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/dist

  publish:
    if: github.event_name == 'push'
    needs: assemble
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: release
          path: target/dist
      - name: Log in to the registry
        env:
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          buildah login --username "$USERNAME" --password-stdin "${IMAGE%%/*}" <<<"$PASSWORD"
          helm registry login --username "$USERNAME" --password-stdin "${IMAGE%%/*}" <<<"$PASSWORD"
      - run: release/push.sh "$IMAGE"
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes target/dist/*
