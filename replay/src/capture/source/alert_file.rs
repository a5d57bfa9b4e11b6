//! Reads a file at one of the paths where gathering tools save alerts.

use std::io::Read;

use super::reader::SourceReader;
use crate::capture::alerts::AlertFile;
use crate::capture::files::path::SourcePath;
use crate::capture::formats::alerts::{self, AlertError, AlertFormat};
use crate::capture::limits;
use crate::{Result, decode_text};

pub(super) fn read(
    source: &mut SourceReader,
    format: AlertFormat,
    path: &SourcePath,
    content: &mut dyn Read,
) -> Result<()> {
    let options = source.options.clone();
    let mut json = Vec::new();
    let parsed = match decode_text(content).take(limits::DOCUMENT_BYTES as u64).read_to_end(&mut json) {
        Ok(_) => alerts::parse(format, &json, &options.redactor),
        Err(error) => Err(AlertError::Broken { line: None, cause: error.to_string() }),
    };

    let mut file = AlertFile { path: path.path.clone(), firing: Vec::new(), is_complete: false };
    match parsed {
        Ok(firing) => {
            file.firing = firing;
            file.is_complete = format != AlertFormat::AlertmanagerSilenced;
        }
        // Someone's own folder can have a `monitoring/alerts.json` too, which holds a PrometheusRule.
        Err(_) if memchr::memmem::find(&json, b"\"apiVersion\"").is_some() => {
            return super::file::read(source, path, &mut json.as_slice());
        }
        Err(AlertError::NotCollected(cause)) => {
            let message = format!("the alerts were not collected: {}", options.redactor.error(&cause));
            source.parsed.summary.missing.push(path.problem(None, message));
        }
        Err(AlertError::Broken { line, cause }) => {
            let message = format!("the alerts cannot be read: {}", options.redactor.error(&cause));
            source.add_problem(path.problem(line, message))?;
        }
    }
    source.parsed.alert_files.push(file);
    Ok(())
}
