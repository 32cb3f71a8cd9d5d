//! The `accumulus` command: arguments, child processes and exit statuses.

mod args;
mod audit;
mod check;
mod explain;
mod incidents;
mod list;
mod pool;
mod stress;
mod unused;
mod worker;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::suite::results::Standing;
use args::{Cli, Command};

/// A wrong call, or a file that cannot be used.
type Error = Box<dyn std::error::Error>;
/// What to print, and how it compares with what was expected.
type Outcome = Result<(String, Standing), Error>;

/// Runs the `accumulus` binary. This is not part of the library's API.
#[doc(hidden)]
#[must_use]
pub fn run_command_line() -> ExitCode {
    let cli = Cli::parse();
    let outcome = match cli.command.unwrap_or(Command::Check(cli.check)) {
        Command::Check(args) => check::run(args),
        Command::Explain(args) => explain::explain(&args),
        Command::Replay { file } => explain::replay(&file),
        Command::Audit(args) => audit::run(&args),
        Command::Stress(args) => stress::run(&args),
        Command::Incidents(args) => incidents::run(&args),
        Command::List => Ok((list::list(), Standing::AsExpected)),
        Command::Worker => worker::serve(),
    };
    match outcome.and_then(|(text, standing)| print(&text).map(|()| standing)) {
        Ok(Standing::AsExpected) => ExitCode::SUCCESS,
        Ok(Standing::Surprise) => ExitCode::from(1),
        Ok(Standing::Inconclusive) => ExitCode::from(3),
        Err(error) => {
            complain(&format!("error: {error}"));
            ExitCode::from(2)
        }
    }
}

/// Unlike `eprintln!`, this does not panic if standard error is closed or full.
fn complain(text: &str) {
    // There is nowhere left to report a failure.
    let _ = writeln!(io::stderr(), "{text}");
}

fn print(text: &str) -> Result<(), Error> {
    match writeln!(anstream::stdout(), "{text}") {
        // A reader such as `head` may stop early, and the verdict stands.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}
