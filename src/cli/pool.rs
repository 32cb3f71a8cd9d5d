//! Runs jobs in child processes, one a core, within one time limit.

use std::io::{self, Write};
use std::num::NonZero;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant};
use std::{env, thread};

use indicatif::{ProgressBar, ProgressStyle};

use super::worker::Job;
use crate::model::findings::Limit;

/// The time for a command that has no `--timeout`.
pub(super) const AMPLE: Duration = Duration::from_secs(3600);
/// How long past its time a child may take to answer before it is killed.
const GRACE: Duration = Duration::from_millis(1500);

/// A child's JSON, or why there is none.
pub(super) struct Answer(Result<String, String>);

impl Answer {
    pub(super) fn parse<T: serde::de::DeserializeOwned>(&self) -> Result<T, String> {
        let json = self.0.as_ref().map_err(String::clone)?;
        serde_json::from_str(json)
            .map_err(|error| format!("the child process answered badly: {error}"))
    }

    fn ran_out_of_time(&self) -> bool {
        let (Ok(text) | Err(text)) = &self.0;
        text.contains(&Limit::Time.to_string())
    }
}

/// Each job first gets an even share of the time that is left, so that no one can starve the
/// others. Those that needed more then start again and share the rest.
pub(super) fn run(jobs: &[Job], timeout: Duration) -> Vec<Answer> {
    let deadline = Instant::now() + timeout;
    let style = ProgressStyle::with_template("{bar:40} {pos}/{len} checks, {elapsed}");
    // indicatif draws nothing unless standard error is a terminal.
    let progress = ProgressBar::new(jobs.len() as u64).with_style(style.expect("a valid template"));
    progress.enable_steady_tick(Duration::from_millis(200));

    let mut first = round(&jobs.iter().collect::<Vec<_>>(), deadline, &progress);
    let cut: Vec<_> = (0..jobs.len())
        .filter(|&job| first[job].0.ran_out_of_time())
        .collect();
    let share = share(deadline, cut.len());
    let again: Vec<_> = cut
        .into_iter()
        .filter(|&job| share > first[job].1)
        .collect();
    progress.inc_length(again.len() as u64);
    let second = round(
        &again.iter().map(|&job| &jobs[job]).collect::<Vec<_>>(),
        deadline,
        &progress,
    );
    for (job, retried) in again.into_iter().zip(second) {
        if retried.1 > first[job].1 {
            first[job] = retried;
        }
    }
    progress.finish_and_clear();
    first.into_iter().map(|(answer, _)| answer).collect()
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

fn share(deadline: Instant, jobs_left: usize) -> Duration {
    deadline.saturating_duration_since(Instant::now()) / jobs_left.div_ceil(cores()).max(1) as u32
}

/// Each job's answer, and the time that it was given.
fn round(jobs: &[&Job], deadline: Instant, progress: &ProgressBar) -> Vec<(Answer, Duration)> {
    let (queue, queued) = crossbeam_channel::unbounded();
    (0..jobs.len()).for_each(|job| queue.send(job).expect("the receiver is alive"));
    let work = || {
        let answers = queued.try_iter().map(|job| {
            let budget = share(deadline, jobs.len() - job);
            let failed = |error| Err(format!("the child process could not be run: {error}"));
            let answer = match budget {
                Duration::ZERO => Err(Limit::Time.to_string()),
                _ => ask_child(jobs[job], budget).unwrap_or_else(failed),
            };
            progress.inc(1);
            (job, (Answer(answer), budget))
        });
        answers.collect::<Vec<_>>()
    };
    let mut answers: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores()).map(|_| scope.spawn(work)).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().expect("a pool thread panicked"))
            .collect()
    });
    answers.sort_by_key(|(job, _)| *job);
    answers.into_iter().map(|(_, answer)| answer).collect()
}

fn ask_child(job: &Job, budget: Duration) -> io::Result<Result<String, String>> {
    let mut command = Command::new(env::current_exe()?);
    for (name, _) in env::vars_os() {
        if ["LOOM_", "SHUTTLE_"]
            .iter()
            .any(|prefix| name.to_string_lossy().starts_with(prefix))
        {
            command.env_remove(name);
        }
    }
    let mut child = command
        .arg("worker")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let (mut stdin, stdout) = child
        .stdin
        .take()
        .zip(child.stdout.take())
        .expect("both are piped");
    // A child that dies this early is reported below, by its exit status.
    let _ = writeln!(stdin, "{}", serde_json::to_string(&(job, budget))?);

    let (sender, output) = mpsc::channel();
    thread::spawn(move || sender.send(io::read_to_string(stdout)));
    let Ok(output) = output.recv_timeout(budget + GRACE) else {
        child.kill()?;
        child.wait()?;
        return Ok(Err("the child process hung, and was killed".to_owned()));
    };
    Ok(match child.wait()? {
        status if status.success() => Ok(output?),
        status => Err(format!("the child process crashed ({status})")),
    })
}
