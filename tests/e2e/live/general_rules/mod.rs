//! The general rules against a small operator with one bug at a time, beside the real controller manager.
//!
//! Each case spends most of its time waiting for a grace period. So the cases share one control plane and run side by
//! side, each with a namespace, an operator and a daemon of its own.

mod bugs;
mod dismissal;
mod shop;
mod stale_config;

use std::thread;

use driftlog_tests::{ControlPlane, cache_operator};
use shop::Shop;

/// The name of a case's namespace and thread, and the case.
type Case = (&'static str, fn(&Shop));

fn run_side_by_side(cases: &[Case]) {
    let Some(mut plane) = ControlPlane::start_with(&["kubectl", "kube-controller-manager"]) else { return };
    plane.install_crd(cache_operator::CRD);
    plane.start_controllers();
    let _kubelet = plane.start_kubelet();
    let plane = &plane;
    thread::scope(|scope| {
        for (name, case) in cases {
            let thread = thread::Builder::new().name(name.to_string());
            thread.spawn_scoped(scope, move || case(&Shop::open(plane, name))).unwrap();
        }
    });
}

#[test]
fn each_bug_of_an_unknown_operator_is_found_and_clears_when_it_is_mended() {
    run_side_by_side(&[
        ("ignored-change", bugs::a_new_image_does_not_reach_the_deployment),
        ("missing-child", bugs::a_deleted_child_does_not_come_back),
        ("stale-config", bugs::new_settings_do_not_reach_the_pods),
        ("ready-too-early", bugs::it_says_ready_before_any_pod_is),
        ("stuck-progressing", bugs::a_change_never_finishes),
        ("hot-loop", bugs::the_status_is_rewritten_for_ever),
        ("silent-controller", bugs::a_hung_operator_is_one_finding),
    ]);
}

#[test]
fn a_person_decides_on_a_restart_and_on_what_is_expected() {
    run_side_by_side(&[
        ("approval", stale_config::a_restart_waits_for_approval_and_for_current_evidence),
        ("dismissal", dismissal::lessons_and_dismissals_outlast_a_restart),
    ]);
}
