# Installs what the tests in cli/tests/answers need beyond Rust: Chromium, Firefox, a driver for them, and
# SciPy. Source it from the top of the checkout; it is safe to repeat.

source .ci/install.sh
need_commands chromium:chromium firefox-esr:firefox-esr node:nodejs npm:npm python3:python3
python3 -m pip --version >/dev/null 2>&1 || install_packages python3-pip

if [ ! -d target/answers/python/scipy ]; then
    python3 -m pip install --quiet --target target/answers/python scipy==1.17.1
fi
# Later versions of Playwright send commands that Debian's Firefox does not know.
if [ ! -d target/answers/node_modules/playwright-core ]; then
    mkdir -p target/answers
    npm install --silent --no-audit --no-fund --prefix target/answers playwright-core@1.60.0
fi
