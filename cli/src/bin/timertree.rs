//! The `timertree` command.

fn main() -> std::process::ExitCode {
    timertree_cli::main(std::env::args_os())
}
