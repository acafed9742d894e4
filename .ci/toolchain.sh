# Puts conda-forge's Rust of the given version first on PATH, with the standard library of each target
# that follows the version, or its `source`. micromamba installs it once, in the user's cache.
use_rust() {
    local version=$1 target
    shift
    local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/timertree/rust-$version"
    local packages=("rust=$version") is_complete=true
    [ -x "$prefix/bin/cargo" ] || is_complete=false
    for target in "$@"; do
        if [ "$target" = source ]; then
            packages+=("rust-src=$version")
        else
            packages+=("rust-std-$target=$version")
        fi
        [ -d "$prefix/lib/rustlib/${target/source/src}" ] || is_complete=false
    done
    if ! $is_complete; then
        if ! command -v micromamba >/dev/null; then
            echo "error: micromamba is needed to install Rust $version" >&2
            return 1
        fi
        micromamba create --yes --quiet --prefix "$prefix" --override-channels \
            --channel conda-forge "${packages[@]}"
    fi
    export PATH="$prefix/bin:$PATH"
}

# The `rust-version` that the manifest declares.
oldest_rust() {
    sed -n 's/^rust-version = "\(.*\)"$/\1.0/p' Cargo.toml
}
