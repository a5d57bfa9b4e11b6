//! Reads a file that a flag names, so that each error gives both the flag and the path.

use std::path::Path;

use driftlog_adapters::server::Certificate;

use crate::Error;

pub(super) struct FlagFile<'a> {
    pub flag: &'static str,
    pub path: &'a Path,
}

impl FlagFile<'_> {
    pub fn read(&self) -> Result<String, Error> {
        std::fs::read_to_string(self.path).map_err(|error| self.invalid(error))
    }

    pub fn invalid(&self, reason: impl ToString) -> Error {
        Error::InvalidFile { flag: self.flag, path: self.path.into(), reason: reason.to_string() }
    }
}

/// A key that does not fit is reported as an error of the chain's file.
pub(super) fn read_certificate(chain: FlagFile, key: FlagFile) -> Result<Certificate, Error> {
    Certificate::from_pem(&chain.read()?, &key.read()?).map_err(|error| chain.invalid(error))
}
