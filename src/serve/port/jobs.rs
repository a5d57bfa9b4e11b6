//! Runs a caller's subcommand in a process of its own, and streams its output.
//!
//! The output is then the same as that of a local run. The process can also be ended, and gives back all its memory.

use std::io;
use std::pin::pin;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use driftlog_adapters::User;
use driftlog_adapters::server::Reply;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncWriteExt, BufReader};
use tokio::process::Command;
use tokio::sync::{Semaphore, mpsc};
use tokio::time::{sleep, timeout};

use super::Failure;
use super::protocol::{JOB_ARGUMENT, Job, Output};
use super::quota::Quota;

/// Each process can take as much memory as the daemon, within the same limit. Further jobs wait their turn, and
/// one user runs only one at a time.
const MAX_RUNNING: usize = 2;
const MAX_JOBS: usize = 64;
const MAX_JOBS_OF_ONE_USER: usize = 8;
const MAX_TIME: Duration = Duration::from_secs(300);
/// A job whose output is not read, as behind a pager, must not keep its turn for long.
const MAX_STALL: Duration = Duration::from_secs(30);
const SAY_SO_AFTER: Duration = Duration::from_secs(3);
/// Proxies close a silent connection, and only a write shows that the caller has gone.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);
const ENVIRONMENT_FAILED: u8 = 3;

pub struct Jobs {
    running: Arc<Semaphore>,
    quota: Quota,
}

impl Default for Jobs {
    fn default() -> Jobs {
        Jobs {
            running: Arc::new(Semaphore::new(MAX_RUNNING)),
            quota: Quota::new("commands", MAX_JOBS_OF_ONE_USER, MAX_JOBS),
        }
    }
}

impl Jobs {
    pub(super) fn start(&self, user: &User, job: Job) -> Result<Reply, Failure> {
        let ticket = self.quota.take(user)?;
        let own_turn = ticket.turn.clone();
        let running = self.running.clone();
        let (sender, mut receiver) = mpsc::channel(4);
        tokio::spawn(async move {
            let last = tokio::select! {
                last = run_in_turn(&job, own_turn, &running, &sender) => last,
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
async fn run_in_turn(
    job: &Job,
    own_turn: Arc<Semaphore>,
    running: &Semaphore,
    sender: &mpsc::Sender<Output>,
) -> Output {
    let mut turns = pin!(async { (own_turn.acquire().await, running.acquire().await) });
    let _turns = match timeout(SAY_SO_AFTER, &mut turns).await {
        Ok(turns) => turns,
        Err(_) => {
            let stderr = "Waiting for the daemon to finish other commands.\n".into();
            _ = sender.send(Output { stderr, ..Output::default() }).await;
            turns.await
        }
    };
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
            let sent = sender.send_timeout(wrap(std::mem::take(&mut text)), MAX_STALL).await;
            sent.map_err(|_| io::Error::other("its output was not read; write it to a file"))?;
        }
    }
    Ok(())
}
