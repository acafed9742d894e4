#!/usr/bin/env bash
# Checks that the workspace, with its tests and examples, compiles with the `rust-version` that the
# manifest declares. Unless that is the toolchain in use, it comes from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/toolchain.sh

version=$(oldest_rust)
[[ $(rustc --version) == "rustc $version "* ]] || use_rust "$version"
if [[ $(rustc --version) != "rustc $version "* ]]; then
    echo "error: expected Rust $version, found $(rustc --version)" >&2
    exit 1
fi

export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/oldest-rust"
cargo check --locked --workspace --all-targets --features pprof,parking_lot_0_12
for features in "" off; do
    cargo check --locked --package timertree --no-default-features --features "$features"
done
