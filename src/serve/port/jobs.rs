//! Runs a caller's subcommand in a process of its own, and streams its output.
//!
//! The output is then the same as that of a local run. The process can also be ended, and gives back all its memory.

use std::collections::HashMap;
use std::io;
use std::process::Stdio;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use driftlog_adapters::User;
use driftlog_adapters::server::Reply;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::Failure;
use super::protocol::{JOB_ARGUMENT, Job, Output};

/// Each process can take as much memory as the daemon, within the same limit. Further jobs wait their turn.
const MAX_RUNNING: usize = 2;
const MAX_JOBS_OF_ONE_USER: usize = 8;
const MAX_TIME: Duration = Duration::from_secs(300);
/// Proxies close a silent connection, and only a write shows that the caller has gone.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
const ENVIRONMENT_FAILED: u8 = 3;

pub struct Jobs {
    running: Arc<Semaphore>,
    /// Each job holds a clone of its user's value, so the count of references is that of the jobs.
    of_users: Mutex<HashMap<String, Arc<()>>>,
}

impl Default for Jobs {
    fn default() -> Jobs {
        Jobs { running: Arc::new(Semaphore::new(MAX_RUNNING)), of_users: Mutex::default() }
    }
}

impl Jobs {
    pub(super) fn start(&self, user: &User, job: Job) -> Result<Reply, Failure> {
        let ticket = self.ticket_for(user)?;
        let running = self.running.clone();
        let (sender, mut receiver) = mpsc::channel(4);
        tokio::spawn(async move {
            let last = tokio::select! {
                last = run_in_turn(&job, &running, &sender) => last,
                () = keep_alive(&sender) => return,
            };
            _ = sender.send(last).await;
        });

        Ok(Reply::stream("application/jsonl", move |sink| {
            let _ticket = ticket;
            while let Some(output) = receiver.blocking_recv().filter(|_| !sink.is_closed()) {
                let mut line = serde_json::to_vec(&output).unwrap_or_default();
                line.push(b'\n');
                sink.send(line);
            }
        }))
    }

    fn ticket_for(&self, user: &User) -> Result<Arc<()>, Failure> {
        let mut of_users = self.of_users.lock().unwrap_or_else(PoisonError::into_inner);
        of_users.retain(|_, tickets| Arc::strong_count(tickets) > 1);
        let tickets = of_users.entry(user.name.clone()).or_default();
        if Arc::strong_count(tickets) > MAX_JOBS_OF_ONE_USER {
            return Err(Failure::new(
                429,
                format!("you have {MAX_JOBS_OF_ONE_USER} commands under way; wait for them"),
            ));
        }
        Ok(tickets.clone())
    }
}

/// Returns once nobody reads the output.
async fn keep_alive(sender: &mpsc::Sender<Output>) {
    loop {
        sleep(KEEP_ALIVE_EVERY).await;
        if sender.send(Output::default()).await.is_err() {
            return;
        }
    }
}

/// Returns the last line of the reply.
async fn run_in_turn(job: &Job, running: &Semaphore, sender: &mpsc::Sender<Output>) -> Output {
    let _turn = running.acquire().await;
    let cause = match timeout(MAX_TIME, run(job, sender)).await {
        Ok(Ok(Some(code))) => return Output { exit: Some(code as u8), ..Output::default() },
        Ok(Ok(None)) => "it was killed, most likely for lack of memory; ask about less".into(),
        Ok(Err(error)) => error.to_string(),
        Err(_) => format!("it took more than {} minutes; ask about less", MAX_TIME.as_secs() / 60),
    };
    let stderr = format!("error: the daemon could not finish the command: {cause}\n");
    Output { stderr, exit: Some(ENVIRONMENT_FAILED), ..Output::default() }
}

/// Returns the exit code, unless a signal has ended the process.
async fn run(job: &Job, sender: &mpsc::Sender<Output>) -> io::Result<Option<i32>> {
    let mut command = Command::new(std::env::current_exe()?);
    // The daemon's variables hold its credentials for the archive and the webhook.
    command.arg(JOB_ARGUMENT).env_clear().kill_on_drop(true);
    job.invocation.program.iter().for_each(|name| _ = command.arg0(name));
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;

    if let Some(mut stdin) = child.stdin.take() {
        stdin.write_all(&serde_json::to_vec(job)?).await?;
    }
    tokio::try_join!(
        pass_on(child.stdout.take(), sender, |stdout| Output { stdout, ..Output::default() }),
        pass_on(child.stderr.take(), sender, |stderr| Output { stderr, ..Output::default() }),
    )?;
    Ok(child.wait().await?.code())
}

/// Sends whole lines, so that no character is split, and as many at once as have been written.
async fn pass_on(
    pipe: Option<impl AsyncRead + Unpin>,
    sender: &mpsc::Sender<Output>,
    wrap: fn(String) -> Output,
) -> io::Result<()> {
    let mut pipe = BufReader::with_capacity(64 << 10, pipe.ok_or(io::ErrorKind::BrokenPipe)?);
    let mut text = String::new();
    while pipe.read_line(&mut text).await? > 0 {
        if !pipe.buffer().contains(&b'\n') {
            sender.send(wrap(std::mem::take(&mut text))).await.map_err(|_| io::ErrorKind::BrokenPipe)?;
        }
    }
    Ok(())
}
