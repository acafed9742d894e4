# Installs what the tests in tests/processes need beyond Rust. Source it; it is safe to repeat.

source .ci/install.sh
need_commands make:make mpirun:openmpi-bin unshare:util-linux mount:mount git:git node:nodejs
