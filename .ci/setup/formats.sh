# Installs what the tests in cli/tests/command need beyond Rust: Go for its pprof, Python, and
# `script` for a terminal; and a C++ compiler for the fuzz targets and the benchmarks.
# Source it from the top of the checkout; it is safe to repeat.

source .ci/install.sh
need_commands c++:g++ go:golang-go python3:python3 script:bsdutils
