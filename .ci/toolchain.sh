# Puts conda-forge's Rust of the given version first on PATH, with the standard library of each target
# that follows the version. micromamba installs it once, in the user's cache.
use_rust() {
    local version=$1 target
    shift
    local prefix="${XDG_CACHE_HOME:-$HOME/.cache}/timertree/rust-$version"
    local packages=("rust=$version") is_complete=true
    [ -x "$prefix/bin/cargo" ] || is_complete=false
    for target in "$@"; do
        packages+=("rust-std-$target=$version")
        [ -d "$prefix/lib/rustlib/$target" ] || is_complete=false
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
