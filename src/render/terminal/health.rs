//! Prints a health report: upgrades, what is failing, and what the answer rests on.

use driftlog_engine::{Health, Time, UnhealthyResource};
use driftlog_replay::LikelyCauses;

use super::{Screen, Tone, changes};
use crate::render::changes::Length;
use crate::render::health::{self, Failure, OtherTrouble};
use crate::render::why;

/// How many failures are described, how many more get one line, and how many upgrades are summed up.
const MAX_DESCRIBED: usize = 10;
const MAX_BRIEF: usize = 20;
const MAX_UPGRADES: usize = 3;
const MAX_CHANGES: usize = 8;

/// With `is_full`, nothing is left out for the sake of a short screen.
pub fn print(
    screen: &mut Screen,
    report: &Health,
    causes: &LikelyCauses,
    other: OtherTrouble,
    now: Time,
    is_full: bool,
) {
    let limit = |most| if is_full { usize::MAX } else { most };
    print_upgrades(screen, report, now, limit(MAX_UPGRADES));

    screen.heading(format_args!("Health: {}", health::headline(report, other)));
    let failures = health::worst_first(&report.ailments, causes);
    let (described, brief) = failures.split_at(failures.len().min(limit(MAX_DESCRIBED)));
    for failure in described {
        print_failure(screen, failure, now);
    }
    for failure in brief.iter().take(MAX_BRIEF) {
        let others = failure.alike.len() + failure.affected.len();
        let others = if others > 0 { format!(" (and {others} more with it)") } else { String::new() };
        screen.hanging("", Tone::Bad, format_args!("{}{others}", health::one_line(failure.resource, now)));
        failure.likely_cause.into_iter().for_each(|cause| screen.indented(4, why::likely_cause(cause)));
    }
    if brief.len() > MAX_BRIEF {
        screen.prose(format_args!("and {} more; `view health --all` shows them all", brief.len() - MAX_BRIEF));
    }
    if !failures.is_empty() {
        screen.blank();
    }

    print_others(screen, "Progressing", &report.progressing, now, is_full);
    print_others(screen, "Suspended", &report.suspended, now, is_full);
    for (label, text) in health::basis_fields(report) {
        screen.field(label, text);
    }
}

fn print_upgrades(screen: &mut Screen, report: &Health, now: Time, most: usize) {
    let mut upgrades = Vec::from_iter(&report.upgrades);
    upgrades.sort_by_key(|upgrade| (upgrade.hung.is_none(), upgrade.since));
    for upgrade in upgrades.iter().take(most) {
        screen.heading(health::upgrade_title(upgrade, now));
        for (label, text) in health::upgrade_fields(upgrade) {
            screen.field(label, text);
        }
        screen.blank();
    }
    if upgrades.len() > most {
        screen.prose(format_args!("and {} more; `view health --all` shows every upgrade", upgrades.len() - most));
        screen.blank();
    }
}

fn print_failure(screen: &mut Screen, failure: &Failure, now: Time) {
    screen.hanging("", Tone::Bad, health::title(failure.resource, now));
    for line in health::details(failure, now) {
        screen.indented(4, line);
    }
    if let Some(rollout) = failure.resource.rollout.as_ref().filter(|rollout| !rollout.changes.is_empty()) {
        screen.indented(4, format_args!("Revision {} differs from revision {}:", rollout.revision, rollout.previous));
        changes::print(screen, 6, &rollout.changes[..rollout.changes.len().min(MAX_CHANGES)], Length::Brief);
        if rollout.changes.len() > MAX_CHANGES {
            screen.indented(4, format_args!("and {} more; -o json has them all", rollout.changes.len() - MAX_CHANGES));
        }
    }
}

fn print_others(screen: &mut Screen, label: &str, resources: &[UnhealthyResource], now: Time, is_full: bool) {
    if is_full {
        screen.fields(label, resources.iter().map(|resource| health::one_line(resource, now)));
    } else if !resources.is_empty() {
        screen.field(label, health::names(resources.iter().map(|resource| resource.owner.to_string())));
    }
}
