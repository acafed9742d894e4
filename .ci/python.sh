#!/usr/bin/env bash
# Runs ruff on all Python files, and mypy on those that are not tests. It installs both under target/.
set -euo pipefail
cd "$(dirname "$0")/.."
source .ci/setup/recording.sh # mypy reads the timers of ML-Agents, which a benchmark imports

ruff=0.17.5 mypy=2.4.1
tools="$PWD/target/python-lints/$ruff-$mypy"
[ -x "$tools/bin/ruff" ] || python3 -m pip install --quiet --target "$tools" "ruff==$ruff" "mypy==$mypy"

files() {
    git ls-files -z --cached --others --exclude-standard -- "$@"
}

files '*.py' '*.pyi' | xargs -0 "$tools/bin/ruff" check --no-cache

export PYTHONPATH="$tools:$PYTHONPATH"
mypy=(python3 -m mypy --strict --allow-untyped-calls --follow-untyped-imports --cache-dir target/mypy)
files 'python/*.py' 'python/*.pyi' ':(exclude)python/tests' | xargs -0 "${mypy[@]}"
# Each other file is a program of its own, and two of them may have the same name.
files '*.py' ':(exclude)python' ':(exclude,glob)**/tests/**' | xargs -0 -n 1 "${mypy[@]}"
