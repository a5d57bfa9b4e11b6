//! Converts the rows of a CSV export from the CloudWatch or Log Analytics console to JSON.

use std::collections::BTreeMap;

use super::{aks, gke};

/// A header with one of these columns marks the file as a log service's export.
const KNOWN_COLUMNS: [&str; 5] = ["@message", "message", "log_s", aks::ID_COLUMN, gke::CSV_COLUMN];
/// The consoles use commas, but a spreadsheet may save the file with semicolons or tabs.
const DELIMITERS: [u8; 3] = *b",;\t";
const MAX_HEADER_BYTES: usize = 64 << 10;

pub(crate) struct CsvHeader {
    columns: Vec<String>,
    delimiter: u8,
}

impl CsvHeader {
    /// Returns `None` if the line is not the header of an export.
    pub fn parse(line: &[u8]) -> Option<CsvHeader> {
        let mentions = |column: &&str| memchr::memmem::find(line, column.as_bytes()).is_some();
        if line.len() > MAX_HEADER_BYTES || !KNOWN_COLUMNS.iter().any(mentions) {
            return None;
        }
        DELIMITERS.into_iter().find_map(|delimiter| {
            // Azure's portal adds the time zone to a column's name: `TimeGenerated [UTC]`.
            let without_zone = |name: &str| name.split(" [").next().unwrap_or_default().trim().to_owned();
            let columns: Vec<String> = cells(line, delimiter)?.iter().map(without_zone).collect();
            let has = |name: &str| columns.iter().any(|column| column == name);
            // Many unrelated files have a `message` column. CloudWatch's export also has `timestamp`.
            let is_known = KNOWN_COLUMNS.into_iter().any(|name| has(name) && (name != "message" || has("timestamp")));
            is_known.then_some(CsvHeader { columns, delimiter })
        })
    }

    /// The row as a JSON object with a field for each column. Returns `None` if the number of cells is wrong.
    pub fn to_json(&self, row: &[u8]) -> Option<Vec<u8>> {
        let cells = cells(row, self.delimiter).filter(|cells| cells.len() == self.columns.len())?;
        let mut fields: BTreeMap<&str, &str> = self.columns.iter().map(String::as_str).zip(&cells).collect();
        // `@message` identifies a log service's entry, so lines of other logs are skipped rather than reported.
        if let Some(message) = fields.remove("message") {
            fields.insert("@message", message);
        }
        serde_json::to_vec(&fields).ok()
    }
}

fn cells(row: &[u8], delimiter: u8) -> Option<csv::StringRecord> {
    let reader =
        csv::ReaderBuilder::new().has_headers(false).delimiter(delimiter).trim(csv::Trim::All).from_reader(row);
    reader.into_records().next()?.ok()
}
