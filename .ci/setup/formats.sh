# Installs what the tests in cli/tests/command need beyond Rust: Go for its pprof, Python, and
# `script` for a terminal. Source it from the top of the checkout; it is safe to repeat.

missing=
for need in go:golang-go python3:python3 script:bsdutils; do
    command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
if [ -n "$missing" ]; then
    apt-get update -qq
    # shellcheck disable=SC2086 # one word for each package
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
fi
unset missing need
