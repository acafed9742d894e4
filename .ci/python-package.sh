#!/usr/bin/env bash
# Builds the Python package from its sdist, and tests it on the oldest and newest Python and on the
# free-threaded one. Given the name of one of them, such as 3.10, it tests only that.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup/recording.sh # the timers of ML-Agents

top=$PWD work=$PWD/target/python-package
pythons=${XDG_CACHE_HOME:-$HOME/.cache}/timertree
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$top/target} MATURIN_PEP517_ARGS="--profile dev"
export PIP_QUIET=1 PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1

# Installs conda-forge's Python once, with the packages that follow its name and its specification.
need_python() {
    local prefix=$pythons/python-$1 specification=$2
    shift 2
    [ -x "$prefix/bin/python" ] || micromamba create --yes --quiet --prefix "$prefix" \
        --override-channels --channel conda-forge "$specification" pip
    "$prefix/bin/python" -m pip install --no-compile maturin pytest cloudpickle "$@"
}

# Runs a module of one of these Pythons.
run() {
    local prefix=$pythons/python-$1
    shift
    PATH=$prefix/bin:$PATH "$prefix/bin/python" -m "$@"
}

need_python 3.10 python=3.10
need_python 3.14 'python=3.14.*=*_cp314' gymnasium joblib mypy pandas
need_python 3.14t python-freethreading=3.14

cargo fmt --manifest-path python/Cargo.toml --check
cargo fmt --manifest-path python/examples/extension/Cargo.toml --check
cargo metadata --locked --manifest-path python/Cargo.toml --format-version 1 >/dev/null

# The builds use only what the sdist holds. Its folder has a fixed name, so that they share their work.
rm -rf "$work"
(cd python && run 3.10 maturin sdist --out "$work")
mkdir "$work/source"
tar --extract --touch --file "$work"/timertree-*.tar.gz --strip-components 1 --directory "$work/source"
run 3.10 pip wheel --no-build-isolation --wheel-dir "$work/wheels" "$work/source" python/examples/extension/

cd "$work"
for version in ${1:-3.10 3.14 3.14t}; do
    packages=(wheels/timertree-*-cp310-abi3-*.whl wheels/timertree_example-*.whl)
    [ "$version" != 3.14t ] || packages=(./source)
    run "$version" pip install --no-build-isolation --force-reinstall "${packages[@]}"
    run "$version" pytest --quiet -p no:cacheprovider "$top/python/tests"
done

cd "$top"
PYO3_PYTHON=$pythons/python-3.10/bin/python cargo clippy --locked --manifest-path python/Cargo.toml -- -D warnings
