# Installs what the tests in cli/tests/command need beyond Rust: Go for its pprof, Python, and
# `script` for a terminal. Source it from the top of the checkout; it is safe to repeat.

source .ci/install.sh
need_commands go:golang-go python3:python3 script:bsdutils
