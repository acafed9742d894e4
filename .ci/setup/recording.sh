# Installs the timers of ML-Agents, which tests/recording compares ours with. They need only Python's
# standard library. Source it from the top of the checkout; it is safe to repeat.

if [ ! -d target/ml-agents/mlagents_envs ]; then
    python3 -m pip install --quiet --no-deps --ignore-requires-python \
        --target target/ml-agents mlagents-envs==1.1.0
fi
export PYTHONPATH="$PWD/target/ml-agents${PYTHONPATH:+:$PYTHONPATH}"
