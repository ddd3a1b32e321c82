//! The `jobgen` command.

fn main() -> std::process::ExitCode {
    jobgen::main()
}
