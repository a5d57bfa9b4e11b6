//! Backs up and restores etcd.

use std::process::Command;

use super::ControlPlane;

impl ControlPlane {
    /// Copies etcd's folder. Nothing may be writing to the cluster.
    pub fn back_up(&self) {
        self.copy("etcd", "etcd.backup");
    }

    /// Restarts the cluster from the backup. It then reuses the resource versions that it issued after the backup.
    pub fn restore(&mut self) {
        self.api_server = None;
        self.etcd = None;
        std::fs::remove_dir_all(self.file("etcd")).expect("etcd's folder is ours");
        self.copy("etcd.backup", "etcd");
        self.start_etcd();
        self.start_api_server();
    }

    fn copy(&self, from: &str, to: &str) {
        let status = Command::new("cp").arg("-Rp").args([self.file(from), self.file(to)]).status();
        assert!(status.is_ok_and(|status| status.success()), "cannot copy {from} to {to}");
    }
}
