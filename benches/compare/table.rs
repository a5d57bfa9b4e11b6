//! Prints the table of results, with the figures of an earlier build beside those of this one.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;

thread_local! {
    static IS_EARLIER: Cell<bool> = const { Cell::new(false) };
    /// The earlier build's figure for each row.
    static EARLIER: RefCell<HashMap<String, String>> = RefCell::default();
}

/// The binary that is being measured.
pub fn binary() -> PathBuf {
    let variable = if is_earlier() { "DRIFTLOG_EARLIER" } else { "DRIFTLOG" };
    std::env::var_os(variable).map_or(env!("CARGO_BIN_EXE_driftlog").into(), PathBuf::from)
}

/// Whether that is the earlier build, which may lack a subcommand or a rule.
pub fn is_earlier() -> bool {
    IS_EARLIER.get()
}

/// Measures the earlier build, if one was named, and then this one.
pub fn for_each_build(mut measure: impl FnMut()) {
    if std::env::var_os("DRIFTLOG_EARLIER").is_some() {
        IS_EARLIER.set(true);
        measure();
        IS_EARLIER.set(false);
    }
    measure();
}

pub fn print_header() {
    println!("| Work | driftlog | Baseline | Ratio | Target | Earlier build |\n|---|---|---|---|---|---|");
}

/// Prints a row that compares a figure with its baseline. The target is met if their ratio is at most `target`.
pub fn row(work: &str, unit: fn(f64) -> String, ours: f64, (name, theirs): (&str, f64), target: f64) {
    let ratio = ours / theirs;
    let [ours, theirs] = [ours, theirs].map(unit);
    let verdict = if ratio <= target { format!("{ratio:.2}") } else { format!("**{ratio:.2}, missed**") };
    print(work, format!("{ours} | {name}: {theirs} | {verdict} | {target}"), format!("{ours}, {ratio:.2}"));
}

/// Prints a row for a figure that has no baseline.
pub fn note(work: &str, figure: String) {
    print(work, format!("{figure} | | |"), figure);
}

fn print(work: &str, cells: String, as_earlier: String) {
    if is_earlier() {
        EARLIER.with_borrow_mut(|earlier| earlier.insert(work.into(), as_earlier));
    } else {
        let earlier = EARLIER.with_borrow_mut(|earlier| earlier.remove(work)).unwrap_or_default();
        println!("| {work} | {cells} | {earlier} |");
    }
}
