#!/usr/bin/env bash
# Checks that the workspace compiles for Windows and macOS, without warnings. Nothing runs there.
#
# It uses the targets of the Rust toolchain in use if both are installed (`rustup target add`), and
# otherwise a toolchain from conda-forge, which it installs once with micromamba.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/toolchain.sh

targets=(x86_64-pc-windows-msvc aarch64-apple-darwin)
version=1.96.0

has_targets() {
    for target in "${targets[@]}"; do
        [ -d "$(rustc --print target-libdir --target "$target")" ] || return 1
    done
}

has_targets || use_rust "$version" "${targets[@]}"

export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/portable"
export RUSTFLAGS="${RUSTFLAGS:-} -D warnings"
for target in "${targets[@]}"; do
    cargo check --locked --target "$target" --workspace
    cargo check --locked --target "$target" --package timertree --no-default-features
done
