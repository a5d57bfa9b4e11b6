//! One way to read the past, whether it is in a store or in captures.

use std::sync::Arc;

use driftlog_engine::{Entry, Kind, Mode, Settings, State, Time};
use driftlog_store::{Item, Selection, Store};

use crate::ahead::{Objects, Read, read_ahead};
use crate::rerun::Rerun;
use crate::timeline::Timeline;
use crate::{Captures, ReplayResult, Result};

#[derive(Clone)]
#[non_exhaustive]
pub enum Recording {
    Store(Store),
    Captures(Box<Captures>),
}

impl From<Store> for Recording {
    fn from(store: Store) -> Recording {
        Recording::Store(store)
    }
}

impl From<Captures> for Recording {
    fn from(captures: Captures) -> Recording {
        Recording::Captures(Box::new(captures))
    }
}

type KindFilter = Arc<dyn Fn(&Kind) -> bool + Send + Sync>;

/// What to read of a recording. Limits other than `until` are hints: a visitor may be shown more.
#[derive(Clone, Default)]
pub struct Scan {
    from: Option<Time>,
    until: Option<Time>,
    mark: Option<Time>,
    kinds: Option<KindFilter>,
    object: Option<(Option<String>, String)>,
    passes_over: bool,
    with_expired: bool,
    is_rerun: bool,
    settings: Option<Settings>,
}

impl Scan {
    /// Only the state at `time` is wanted, or at the end.
    pub fn state_at(time: Option<Time>) -> Scan {
        Scan { from: Some(time.unwrap_or(Time::MAX)), until: time, ..Scan::default() }
    }

    /// Only the changes of the named objects are wanted, from `from` on.
    pub(crate) fn changes_since(from: Option<Time>) -> Scan {
        Scan { from, passes_over: true, ..Scan::default() }
    }

    pub fn until(self, until: Option<Time>) -> Scan {
        Scan { until, ..self }
    }

    /// Only what follows `time` is wanted, and the state then, which comes as [`ReplayStep::Mark`].
    pub fn after(self, time: Time) -> Scan {
        Scan { from: Some(time), mark: Some(time), ..self }
    }

    pub fn kinds(self, wanted: impl Fn(&Kind) -> bool + Send + Sync + 'static) -> Scan {
        Scan { kinds: Some(Arc::new(wanted)), ..self }
    }

    /// Begins with the decisions that outlive a store's expired events. States then hold only the objects that are cited.
    pub fn with_expired(self) -> Scan {
        Scan { with_expired: true, ..self }
    }

    /// Only the objects of this name are wanted: in this namespace or in none, or in any if `namespace` is `None`.
    pub fn named(self, namespace: Option<&str>, name: &str) -> Scan {
        Scan { object: Some((namespace.map(String::from), name.into())), ..self }
    }

    /// Today's rules decide again in observe mode, under these settings or else the recorded ones.
    /// Captures have no decisions of their own, so they are always read this way.
    pub fn rerun(self, settings: Option<Settings>) -> Scan {
        Scan { is_rerun: true, settings, kinds: None, object: None, ..self }
    }
}

#[derive(Clone, Copy)]
#[non_exhaustive]
pub enum ReplayStep<'a> {
    /// A state that earlier entries did not lead to, and the number of the next record.
    Start(&'a State, u64),
    /// An entry, and the state after it.
    Entry(&'a Entry, &'a State),
    /// The state at the time of [`Scan::after`].
    Mark(&'a State),
}

type Visit<'a> = &'a mut dyn FnMut(ReplayStep) -> Result<()>;

impl Recording {
    pub fn read(&self, scan: Scan, mut visit: impl FnMut(ReplayStep) -> Result<()>) -> Result<ReplayResult> {
        match self {
            Recording::Store(store) => read_store(store, scan, &mut visit),
            Recording::Captures(captures) => read_captures(captures, scan, &mut visit),
        }
    }

    pub fn state(&self, scan: Scan) -> Result<ReplayResult> {
        self.read(scan, |_| Ok(()))
    }
}

fn read_captures(captures: &Captures, mut scan: Scan, visit: Visit) -> Result<ReplayResult> {
    let (lanes, tally) = captures.open()?;
    let mut timeline = Timeline::new(lanes, captures.options.same_cluster)?;
    let (mut rerun, mut reached) =
        (Rerun::new(scan.settings.or(captures.options.settings.clone())), ReplayResult::new(scan.until));
    // What follows `until` is read too, since the summary is of the whole.
    while let Some((time, inputs)) = timeline.next()? {
        let is_first = reached.first.is_none();
        if !reached.note(time, &inputs) {
            continue;
        }
        if let Some(mark) = scan.mark.take_if(|mark| *mark < time) {
            run_to_mark(&mut rerun, mark, visit)?;
        }
        let each = &mut |entry: &Entry, state: &State| visit(ReplayStep::Entry(entry, state));
        if is_first {
            rerun.open(time, each)?;
        }
        reached.events += inputs.iter().filter(|input| input.as_event().is_some()).count() as u64;
        rerun.feed(time, inputs, each)?;
    }
    reached.summary = Some(captures.conclude(tally, timeline.has_objects)?);
    if let Some(mark) = scan.mark {
        run_to_mark(&mut rerun, mark, visit)?;
    }
    finish_rerun(rerun, &mut reached, visit)?;
    reached.objects = reached.state.objects().count() as u64;
    Ok(reached)
}

fn run_to_mark(rerun: &mut Rerun, mark: Time, visit: Visit) -> Result<()> {
    if rerun.driver.state().ledger().started().is_some() {
        rerun.feed(mark, Vec::new(), &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?;
    }
    visit(ReplayStep::Mark(rerun.driver.state()))
}

fn finish_rerun(mut rerun: Rerun, reached: &mut ReplayResult, visit: Visit) -> Result<()> {
    if let Some(until) = reached.until {
        rerun.feed(until, Vec::new(), &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?;
    }
    reached.skipped = rerun.skipped();
    reached.state = rerun.driver.into_state();
    Ok(())
}

fn read_store(store: &Store, mut scan: Scan, visit: Visit) -> Result<ReplayResult> {
    let mut selection = Selection::default();
    if let Some(from) = scan.from.filter(|_| !scan.is_rerun) {
        selection = selection.from(from);
    }
    if let Some(kinds) = scan.kinds.take() {
        selection = selection.kinds(move |kind| kinds(kind));
    }
    if scan.with_expired && !scan.is_rerun {
        selection = selection.with_expired();
    }
    if let Some((namespace, name)) = &scan.object {
        selection = selection.named(namespace.as_deref(), name);
    }
    if scan.passes_over {
        selection = selection.passing_over(scan.until);
    }
    let judges_any_kind = |settings: &Settings| {
        settings.all_rules().any(|rule| rule.is_for_any_kind() && settings.mode_of(rule.name) != Mode::Off)
    };
    let objects =
        if scan.is_rerun && scan.settings.iter().all(judges_any_kind) { Objects::Prepared } else { Objects::Lazy };
    let mut cursor = store.read(selection)?;
    let mut reached = read_ahead(&mut cursor, objects, |reads| fold(reads, scan, visit))?;
    if reached.is_at_end() {
        reached.damage.extend(cursor.cut_short());
    }
    Ok(reached)
}

fn fold(reads: &mut dyn Iterator<Item = Read>, mut scan: Scan, visit: Visit) -> Result<ReplayResult> {
    let mut rerun = scan.is_rerun.then(|| Rerun::new(scan.settings));
    let mut reached = ReplayResult::new(scan.until);
    for Read { item, counts, .. } in reads {
        let (time, inputs) = match &item {
            Ok(Item::Entry(entry)) => (Some(entry.batch.time), entry.batch.inputs.as_slice()),
            Ok(Item::Checkpoint(start)) if !start.continues && start.seq > 1 => (Some(start.state.time()), &[][..]),
            _ => (None, &[][..]),
        };
        if time.is_some_and(|time| !reached.note(time, inputs)) {
            break;
        }
        if scan.mark.take_if(|mark| time.is_some_and(|time| *mark < time)).is_some() {
            visit(ReplayStep::Mark(rerun.as_ref().map_or(&reached.state, |rerun| rerun.driver.state())))?;
        }
        match (item?, &mut rerun) {
            (Item::Checkpoint(start), rerun) if !start.continues => {
                visit(ReplayStep::Start(&start.state, start.seq))?;
                match rerun {
                    Some(rerun) => rerun
                        .restart(*start.state, start.seq, &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?,
                    None => reached.state = *start.state,
                }
            }
            (Item::Entry(entry), Some(rerun)) => {
                rerun.feed_stored(entry.batch, &mut |entry, state| visit(ReplayStep::Entry(entry, state)))?;
            }
            (Item::Entry(entry), None) => {
                reached.state.apply(&entry);
                visit(ReplayStep::Entry(&entry, &reached.state))?;
            }
            // A running daemon's unfinished write looks the same, and nothing committed is missing.
            // Of an import, the cursor tells afterwards.
            (Item::Damage(damage), _) if !damage.is_torn_tail => reached.damage.push(damage),
            _ => {}
        }
        [reached.events, reached.objects] = counts;
    }
    match rerun {
        Some(rerun) => finish_rerun(rerun, &mut reached, visit)?,
        None => reached.skipped = reached.state.skipped(),
    }
    scan.mark.map_or(Ok(()), |_| visit(ReplayStep::Mark(&reached.state)))?;
    Ok(reached)
}
