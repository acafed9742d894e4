#!/usr/bin/env bash
# Runs the recorder's tests and the library's unit tests under AddressSanitizer.
#
# The stable toolchain ships the sanitizer's runtime, and RUSTC_BOOTSTRAP unlocks the flag, so no
# nightly toolchain is needed. Arguments go to the test programs.
set -euo pipefail
cd "$(dirname "$0")/.."

if ! compgen -G "$(rustc --print target-libdir)/librustc-*_rt.asan.a" >/dev/null; then
    echo "error: $(rustc --version) has no AddressSanitizer runtime; rustup's toolchains have one" >&2
    exit 1
fi

export CARGO_TARGET_DIR="${CARGO_TARGET_DIR:-target}/sanitizer"
export RUSTC_BOOTSTRAP=1 RUSTFLAGS="${RUSTFLAGS:-} -Z sanitizer=address"
# Leaks are not checked: the tests leak strings on purpose, to get names of static lifetime.
export ASAN_OPTIONS=detect_leaks=0
# These repeat, with many seeds, what other tests of their modules record once.
simulations=(--skip history::simulations:: --skip predictions::with_ --skip predictions::it_stays)
# With an explicit target, build scripts and macros are built without the sanitizer.
cargo test --locked --target "$(rustc --print host-tuple)" --package timertree \
    --lib --test recording -- "${simulations[@]}" "$@"
