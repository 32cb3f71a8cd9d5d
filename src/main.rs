//! The `accumulus` command.

fn main() -> std::process::ExitCode {
    accumulus::run_command_line()
}
