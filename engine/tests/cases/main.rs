//! Tests of the rules, guardrails and views, and of how findings and commands progress, written as cases in YAML.
//! `runner/step.rs` says what a step of a case can do and expect. `objects.yaml` has the objects that cases start from.
//!
//! `CASE=words cargo test -p driftlog-engine --test cases` runs only the cases with those words in their names.

#![cfg(test)]

mod runner;

macro_rules! case_files {
    ($($name:ident),*) => {$(
        #[test]
        fn $name() {
            runner::check(include_str!(concat!(stringify!($name), ".yaml")));
        }
    )*};
}

case_files!(
    common,
    mirror_overrides,
    request_serving_nodes,
    premature_available,
    operator_upgrade,
    storage_endpoint,
    views,
    guardrails,
    approvals,
    reinstall,
    patches
);
