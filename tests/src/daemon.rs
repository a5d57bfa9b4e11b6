//! A running `driftlog run`.

use rustix::process::{Resource, Rlimit, Signal, getrlimit, prlimit};

use crate::process::Process;
use crate::{Driftlog, Finished, wait_until};

/// A daemon process. Dropping it calls [`Daemon::stop`]. Every way to end it, except [`Daemon::crash`], also verifies
/// its store.
pub struct Daemon<'a> {
    driftlog: &'a Driftlog,
    process: Process,
    has_ended: bool,
}

impl<'a> Daemon<'a> {
    pub(crate) fn new(driftlog: &'a Driftlog, process: Process) -> Daemon<'a> {
        Daemon { driftlog, process, has_ended: false }
    }

    pub fn log(&self) -> String {
        self.process.log()
    }

    #[track_caller]
    pub fn wait_for_log(&mut self, text: &str) {
        self.wait_for_logs(text, 1);
    }

    /// Waits until `text` is in the log this many times, and fails at once if the daemon exits before.
    #[track_caller]
    pub fn wait_for_logs(&mut self, text: &str, times: usize) {
        wait_until(&format!("the daemon to log `{text}`"), || {
            let exit = self.process.exit_status();
            let has_logged = self.log().matches(text).count() >= times;
            assert!(has_logged || exit.is_none(), "the daemon ended ({exit:?}) without logging `{text}`");
            has_logged
        });
    }

    /// Sends SIGHUP, which asks it to read its configuration again.
    pub fn reload(&mut self) {
        self.process.signal(Signal::HUP);
    }

    /// Sends SIGTERM, expects a clean exit, and returns the log.
    #[track_caller]
    pub fn stop(mut self) -> String {
        self.terminate()
    }

    /// Sends SIGKILL, as a crash would.
    #[track_caller]
    pub fn kill(mut self) {
        self.process.signal(Signal::KILL);
        self.finish();
    }

    /// Sends SIGKILL and returns the log. It does not verify the store, which may be half written until the next start
    /// repairs it.
    #[track_caller]
    pub fn crash(mut self) -> String {
        self.process.signal(Signal::KILL);
        assert_eq!(self.process.wait().code(), None, "the daemon had ended by itself");
        self.has_ended = true;
        self.log()
    }

    /// Suspends the daemon while `work` runs, so that it receives all the resulting events at once.
    pub fn frozen_during(&mut self, work: impl FnOnce()) {
        self.process.signal(Signal::STOP);
        work();
        self.process.signal(Signal::CONT);
    }

    /// Limits the size of the files that the daemon can write, to simulate a full disk. `None` lifts the limit.
    pub fn limit_files(&self, bytes: Option<u64>) {
        let inherited = getrlimit(Resource::Fsize);
        let limit = Rlimit { current: bytes.or(inherited.current), ..inherited };
        prlimit(Some(self.process.id()), Resource::Fsize, limit).expect("a child's limit can be set");
    }

    /// The daemon's peak resident memory, in bytes.
    pub fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.process.id().as_raw_nonzero()));
        let kibibytes = |status: String| status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse::<u64>().ok();
        status.ok().and_then(kibibytes).expect("the daemon is running") << 10
    }

    /// Waits for it to exit by itself.
    #[track_caller]
    pub fn wait_for_exit(mut self) -> Finished {
        self.finish()
    }

    #[track_caller]
    fn terminate(&mut self) -> String {
        self.process.signal(Signal::TERM);
        let finished = self.finish();
        assert_eq!(finished.code, Some(0), "SIGTERM did not stop the daemon cleanly");
        finished.stderr
    }

    #[track_caller]
    fn finish(&mut self) -> Finished {
        let code = self.process.wait().code();
        self.has_ended = true;
        assert!(!self.log().contains("panicked"), "the daemon panicked");
        self.driftlog.output(&["verify"]);
        Finished { code, stdout: String::new(), stderr: self.log() }
    }
}

impl Drop for Daemon<'_> {
    fn drop(&mut self) {
        // The test runner shows this only if the test fails.
        eprintln!("--- the daemon's log ---\n{}", self.process.log_tail());
        if !self.has_ended && !std::thread::panicking() {
            self.terminate();
        }
    }
}
