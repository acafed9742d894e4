# Installs what the tests in tests/processes need beyond Rust. Source it; it is safe to repeat.

missing=
for need in make:make mpirun:openmpi-bin unshare:util-linux mount:mount git:git; do
    command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
if [ -n "$missing" ]; then
    apt-get update -qq
    # shellcheck disable=SC2086 # one word for each package
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
fi
unset missing need
