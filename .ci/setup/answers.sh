# Installs what the tests in cli/tests/answers need beyond Rust: Chromium, a driver for it, and
# SciPy. Source it from the top of the checkout; it is safe to repeat.

missing=
for need in chromium:chromium node:nodejs npm:npm python3:python3; do
    command -v "${need%:*}" >/dev/null || missing="$missing ${need#*:}"
done
python3 -m pip --version >/dev/null 2>&1 || missing="$missing python3-pip"
if [ -n "$missing" ]; then
    apt-get update -qq
    # shellcheck disable=SC2086 # one word for each package
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing
fi
unset missing need

if [ ! -d target/answers/python/scipy ]; then
    python3 -m pip install --quiet --target target/answers/python scipy==1.17.1
fi
if [ ! -d target/answers/node_modules/playwright-core ]; then
    mkdir -p target/answers
    npm install --silent --no-audit --no-fund --prefix target/answers playwright-core@1.66.1
fi
