#!/usr/bin/env bash
# Runs tests for other platforms: `wasm` under Node.js, `aarch64` Linux under qemu-user, and `windows`
# under Wine. Arguments after the platform go to the test program. With no argument it runs all three,
# without the slowest tests.
#
# On Debian, as root, it installs the emulators and linkers. Rust comes from conda-forge. `install`
# does only that, so that the downloads can run beside other work.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/install.sh
source .ci/toolchain.sh

# These tests make great numbers of calls or threads, and would take most of the time.
quick=(
    --skip limits::
    --skip predictions::
    --skip history::simulations::
    --skip calls_too_frequent_for_a_reading_each
    --skip calls_and_self_times_are_exact_in_any_program
    --skip guards_that_are_forgotten_without_end
    --skip every_call_counts_and_the_total_is_close
    --skip successive_takes_add_up_to_the_whole
    --skip paths_are_the_same_with_one_thread_or_thirty_two
    --skip thousands_of_short_threads_count_exactly
    --skip a_snapshot_during_heavy_recording_never_shrinks
)

install_tools() {
    need_commands node:nodejs unshare:util-linux qemu-aarch64:qemu-user \
        aarch64-linux-gnu-gcc:gcc-aarch64-linux-gnu /usr/lib/wine/wine64:wine64 wine:wine \
        x86_64-w64-mingw32-gcc:gcc-mingw-w64-x86-64-win32
    [ -e /usr/aarch64-linux-gnu/lib/libc.so ] || install_packages libc6-dev-arm64-cross
}

prepare() {
    install_tools &
    # The oldest supported Rust, which .ci/oldest-rust.sh needs anyway.
    use_rust "$(oldest_rust)" aarch64-unknown-linux-gnu wasm32-unknown-unknown source
    wait $!

    scratch=$(realpath -m "${CARGO_TARGET_DIR:-target}/emulated")
    mkdir -p "$scratch"
    # Only Windows needs RUSTC_BOOTSTRAP, but a change in it would rebuild the macros.
    export CARGO_TARGET_DIR=$scratch RUSTC_BOOTSTRAP=1
    cp Cargo.lock .ci/emulated/
    ln -sfn ../../tests .ci/emulated/tests
    cd .ci/emulated
}

wasm() {
    cargo build --target wasm32-unknown-unknown --example wasm --features timertree/default
    # The module is given no imports, so it must need none.
    node -e '
        const module = new WebAssembly.Module(fs.readFileSync(process.argv[1]));
        assert.deepEqual(WebAssembly.Module.imports(module), []);
        assert.equal(new WebAssembly.Instance(module).exports.run(), 48);
    ' "$scratch/wasm32-unknown-unknown/debug/examples/wasm.wasm"
}

aarch64() {
    # Tests start copies of themselves, so the kernel must know to hand such programs to qemu. It is
    # told so in a private namespace, which needs Linux 6.7.
    cat >"$scratch/run-aarch64" <<'RUNNER'
#!/bin/sh -e
mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
printf ':aarch64:M:18:\\xb7\\x00::%s:' "$(command -v qemu-aarch64)" >/proc/sys/fs/binfmt_misc/register
QEMU_LD_PREFIX=/usr/aarch64-linux-gnu exec "$@"
RUNNER
    chmod +x "$scratch/run-aarch64"
    # The test that is left out needs the first scope to come within 2% of the run, and qemu spends
    # longer than that on translating code.
    CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc \
        CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="unshare -Urm $scratch/run-aarch64" \
        cargo test --target aarch64-unknown-linux-gnu --test recording -- "$@" \
        --skip cpu_time_agrees_with_the_threads_own_clock
}

windows() {
    # Rust's standard library takes random numbers from a function that Wine 8 lacks.
    x86_64-w64-mingw32-gcc -shared -x c -o "$scratch/bcryptprimitives.dll" - -ladvapi32 <<'STUB'
unsigned char SystemFunction036(void *bytes, unsigned long len);
__declspec(dllexport) int ProcessPrng(void *bytes, unsigned long long len) {
    return SystemFunction036(bytes, len);
}
STUB
    export WINEPREFIX="$scratch/wine" WINEPATH="$scratch" WINEDEBUG=-all LC_ALL=C.UTF-8
    # Without this, a new prefix offers to download .NET and a browser.
    export WINEDLLOVERRIDES='mscoree,mshtml='

    # conda-forge has no standard library for this target, so it is built from source. That leaves
    # out two start-up objects, which are empty on x86-64.
    local libraries object
    libraries=$(rustc --print target-libdir --target x86_64-pc-windows-gnu)
    mkdir -p "$libraries"
    for object in rsbegin.o rsend.o; do
        x86_64-w64-mingw32-gcc -c -x c -o "$libraries/$object" /dev/null
    done
    CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=wine \
        cargo test -Z build-std --target x86_64-pc-windows-gnu --test recording -- "$@"
}

case "${1:-}" in
    install) prepare ;;
    wasm | aarch64 | windows) prepare; "$@" ;;
    "") prepare; wasm; aarch64 "${quick[@]}"; windows "${quick[@]}" ;;
    *) echo "usage: $0 [install | wasm | aarch64 [ARGUMENT...] | windows [ARGUMENT...]]" >&2; exit 2 ;;
esac
