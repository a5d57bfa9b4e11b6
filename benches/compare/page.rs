//! Uses the web page in each browser while its store grows, and measures for how long the page is blocked.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use driftlog_tests::{Browser, BrowserKind, Served};

use crate::measure::{self, quantile, seconds};
use crate::table::{note, row};

/// The share of the log that is there when `serve` starts. The rest is appended in steps.
const INITIAL_SHARE: f64 = 0.7;
const GROWTH_STEPS: usize = 300;
const GROWTH_INTERVAL: Duration = Duration::from_millis(500);
const BLOCK_LIMIT: f64 = 0.2;
const ROUNDS: usize = 2;

/// A timer that should fire every 10 ms. The longest wait between two of its runs is the longest block.
const WATCH_FOR_BLOCKS: &str =
    "void (window.longest = 0, window.lastTick = performance.now(), window.setInterval(() => {
    window.longest = Math.max(window.longest, performance.now() - window.lastTick);
    window.lastTick = performance.now();
}, 10))";
const TAKE_LONGEST_BLOCK: &str =
    "new Promise(done => window.setTimeout(() => { done(window.longest); window.longest = 0; }, 100))";
const BLOCK_ON_PURPOSE: &str = "(() => { for (const end = performance.now() + 300; performance.now() < end;); })()";

type Interaction = (&'static str, fn(&Browser));

const INTERACTIONS: [Interaction; 19] = [
    ("open the timeline", |browser| browser.click("#pages a", "Timeline")),
    ("click a rollout", |browser| browser.click_at(browser.point_in(".lane .mark.rollout", 0.5))),
    ("show its YAML", |browser| browser.click("#inspector a", "YAML")),
    ("show its Events", |browser| browser.click("#inspector a", "Events")),
    ("open its incident", |browser| browser.click("#investigate", "")),
    ("go back", |browser| drop(browser.eval("history.back()"))),
    ("close the inspector", |browser| browser.press("\u{e00c}l")),
    ("zoom in", |browser| browser.press("+")),
    ("zoom out", |browser| browser.press("-")),
    ("scroll a screen", |browser| browser.press("\u{e00f}")),
    ("scroll to the last lane", |browser| browser.press("\u{e010}")),
    ("type a filter", |browser| browser.fill("#text", "kube-apiserver")),
    ("clear it", |browser| browser.fill("#text", "")),
    ("open the changes", |browser| browser.click("#pages a", "Changes")),
    ("open the largest view", |browser| drop(browser.eval("location.hash = 'tab=relations'"))),
    ("open the overview", |browser| browser.click("#pages a", "Overview")),
    ("move the slider", |browser| browser.drag(browser.point_in("#slider", 0.99), browser.point_in("#slider", 0.6))),
    ("compare two moments", |browser| browser.click("#pages a", "Compare")),
    ("follow the end again", |browser| browser.click("#brand", "")),
];

pub fn run(work: &Path, capture: &Path) {
    measure::once(&mut measure::import(work, &capture.canonicalize().unwrap().to_string_lossy(), "whole"));
    for kind in [BrowserKind::Chromium, BrowserKind::Firefox] {
        let store = work.join(format!("{kind:?}"));
        let is_done = AtomicBool::new(false);
        let append = prepare_growing_copy(&work.join("whole"), &store);
        std::thread::scope(|scope| {
            scope.spawn(|| append(&is_done));
            use_page(kind, work);
            is_done.store(true, Ordering::Relaxed);
        });
    }
}

/// Copies a store with only the start of its log. The returned function appends the rest, until it is told to stop.
fn prepare_growing_copy(whole: &Path, copy: &Path) -> impl FnOnce(&AtomicBool) + Send + use<> {
    fs::create_dir_all(copy.join("log")).unwrap();
    for file in ["store.json", "key"] {
        fs::copy(whole.join(file), copy.join(file)).unwrap();
    }
    let mut names = Vec::from_iter(fs::read_dir(whole.join("log")).unwrap().map(|file| file.unwrap().file_name()));
    names.sort();
    let last = names.pop().unwrap();
    for name in names {
        fs::copy(whole.join("log").join(&name), copy.join("log").join(&name)).unwrap();
    }

    let mut bytes = fs::read(whole.join("log").join(&last)).unwrap();
    let rest = bytes.split_off((bytes.len() as f64 * INITIAL_SHARE) as usize);
    let mut segment = File::create(copy.join("log").join(last)).unwrap();
    segment.write_all(&bytes).unwrap();
    move |is_done| {
        for step in rest.chunks(rest.len().div_ceil(GROWTH_STEPS)).take_while(|_| !is_done.load(Ordering::Relaxed)) {
            segment.write_all(step).unwrap();
            std::thread::sleep(GROWTH_INTERVAL);
        }
    }
}

fn use_page(kind: BrowserKind, work: &Path) {
    let browser = Browser::start(kind).unwrap();
    browser.resize(1920, 1080);
    let began = Instant::now();
    let served = Served::start(measure::driftlog(work, &format!("serve --store {kind:?}")));
    browser.open(served.timeline());
    browser.wait_for_text("h1", "");
    note(&format!("{kind:?}: from the start of `serve` to the overview"), seconds(began.elapsed().as_secs_f64()));

    browser.eval(WATCH_FOR_BLOCKS);
    let longest_block = || browser.eval(TAKE_LONGEST_BLOCK).as_f64().unwrap() / 1e3;
    browser.eval(BLOCK_ON_PURPOSE);
    assert!(longest_block() > BLOCK_LIMIT, "the timer does not see a block");
    let first_end = browser.eval("slider.title");
    let mut blocks = Vec::new();
    let mut waits = Vec::new();
    for (name, interact) in INTERACTIONS.iter().cycle().take(ROUNDS * INTERACTIONS.len()) {
        let began = Instant::now();
        interact(&browser);
        browser.eval("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))");
        browser.wait_for_text("h1", "");
        waits.push((began.elapsed().as_secs_f64(), name));
        blocks.push((longest_block(), name));
    }
    assert_ne!(browser.eval("slider.title"), first_end, "the page did not see the store grow");

    let worst = |all: &[(f64, &&'static str)]| all.iter().map(|it| (it.0, *it.1)).max_by(|a, b| a.0.total_cmp(&b.0));
    let (block, name) = worst(&blocks).unwrap();
    row(&format!("{kind:?}: the longest block ({name})"), seconds, block, ("the limit", BLOCK_LIMIT), 1.0);
    let (wait, name) = worst(&waits).unwrap();
    let median = seconds(quantile(waits.iter().map(|(wait, _)| *wait).collect(), 0.5));
    note(
        &format!("{kind:?}: until the answer is drawn"),
        format!("median {median}, longest {} ({name})", seconds(wait)),
    );
}
