//! Services that a deployed daemon talks to (an S3 bucket, Alertmanager and a webhook), each on loopback.

use std::io::Write;
use std::net::TcpListener;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};

use serde_json::Value;
use tempfile::TempDir;

use crate::http_client::agent;
use crate::mock_server::read_request;
use crate::ports::free_port;
use crate::process::{Process, local_command};
use crate::{DEADLINE, tools, wait_for};

/// Finds or installs a program. If that fails it returns `None`, or fails the test under `CI=true`.
pub fn tool(program: &str) -> Option<Command> {
    tools::require(program).map(local_command)
}

fn wait_until_ready(process: &Process, url: &str) {
    let probe = || (agent().get(url).call().is_ok(), process.log_tail());
    wait_for(url, probe, |(answers, _)| *answers);
}

/// An S3-compatible object store.
pub struct SeaweedFs {
    process: Option<Process>,
    ports: [u16; 8],
    dir: TempDir,
}

impl SeaweedFs {
    /// Starts the server and creates the bucket `archive`.
    pub fn start() -> Option<SeaweedFs> {
        tool("weed")?;
        let mut server = SeaweedFs {
            process: None,
            ports: [(); 8].map(|()| free_port()),
            dir: TempDir::new().expect("a temporary folder"),
        };
        server.restart();

        let response = agent().post(format!("http://127.0.0.1:{}/buckets/archive/", server.ports[2])).send_empty();
        assert!(response.is_ok_and(|answer| answer.status().is_success()), "the filer made no bucket");
        Some(server)
    }

    pub fn kill(&mut self) {
        self.process = None;
    }

    /// Starts the server on the same ports and data as before, and waits until it is ready.
    pub fn restart(&mut self) {
        let mut command = tool("weed").expect("it was found before");
        command.args([
            "server",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.ip.bind=127.0.0.1",
            "-s3.port.iceberg=0",
        ]);
        command.args([
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=16",
            "-volume.max=32",
            "-volume.minFreeSpace=1MiB",
        ]);
        for (index, part) in ["master", "volume", "filer", "s3"].iter().enumerate() {
            command.args([
                format!("-{part}.port={}", self.ports[index]),
                format!("-{part}.port.grpc={}", self.ports[index + 4]),
            ]);
        }
        command.arg("-dir=.").current_dir(&self.dir).env("HOME", self.dir.path()).envs(self.environment());

        let process = Process::spawn(&mut command, self.dir.path().join("log"));
        wait_until_ready(&process, &format!("http://127.0.0.1:{}/status", self.ports[3]));
        self.process = Some(process);
    }

    /// The AWS environment variables that both the server and its clients need.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        let keys = [("AWS_ACCESS_KEY_ID", "test"), ("AWS_SECRET_ACCESS_KEY", "test-only"), ("AWS_ALLOW_HTTP", "true")];
        let endpoint = ("AWS_ENDPOINT", format!("http://127.0.0.1:{}", self.ports[3]));
        keys.into_iter().map(|(name, value)| (name, value.into())).chain([endpoint]).collect()
    }
}

/// A real Alertmanager that routes its alerts nowhere.
pub struct Alertmanager {
    _process: Process,
    _dir: TempDir,
    address: String,
}

impl Alertmanager {
    pub fn is_installed() -> bool {
        tools::require("prometheus-alertmanager").is_some()
    }

    pub fn start(address: &str) -> Alertmanager {
        let mut command = tool("prometheus-alertmanager").expect("it is installed");
        let dir = TempDir::new().expect("a temporary folder");
        std::fs::write(dir.path().join("config"), "{route: {receiver: nobody}, receivers: [{name: nobody}]}")
            .expect("the folder is ours");
        command.arg("--config.file").arg(dir.path().join("config"));
        command.arg("--storage.path").arg(dir.path().join("data"));
        command.args(["--cluster.listen-address=", "--web.listen-address", address]);
        let process = Process::spawn(&mut command, dir.path().join("log"));
        wait_until_ready(&process, &format!("http://{address}/-/ready"));
        Alertmanager { _process: process, _dir: dir, address: address.into() }
    }

    /// Returns the alerts that are firing.
    pub fn alerts(&self) -> Vec<Value> {
        serde_json::from_str(&crate::get(&format!("http://{}/api/v2/alerts", self.address), &[]).1).expect("a list")
    }
}

/// A webhook that answers its first request with 503, to force a retry, and then accepts a fixed number of requests.
pub struct Webhook {
    pub url: String,
    bodies: Receiver<Value>,
}

impl Webhook {
    pub fn start(requests: usize) -> Webhook {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let (sender, bodies) = channel();
        let url = format!("http://{}/secret-path", listener.local_addr().expect("it is bound"));
        std::thread::spawn(move || {
            for (index, stream) in listener.incoming().flatten().take(requests + 1).enumerate() {
                let request = read_request(&stream);
                let body: Value = serde_json::from_str(request.split_once("\n\n").unwrap_or_default().1).expect("JSON");
                _ = write!(
                    &stream,
                    "HTTP/1.1 {} \r\nconnection: close\r\ncontent-length: 0\r\n\r\n",
                    if index == 0 { 503 } else { 200 }
                );
                if index > 0 {
                    _ = sender.send(body);
                }
            }
        });
        Webhook { url, bodies }
    }

    /// Waits for the next accepted request and returns its body.
    pub fn next(&self) -> Value {
        self.bodies.recv_timeout(DEADLINE).expect("a request comes")
    }
}
