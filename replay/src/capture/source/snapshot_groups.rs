//! Groups files into snapshots, and works out when each snapshot was taken.

use std::collections::{BTreeMap, BTreeSet};

use driftlog_engine::{Span, Time};

use super::insights_masks;
use super::snapshot_builder::SnapshotBuilder;
use crate::capture::files::layout::{INSIGHTS, MUST_GATHER, ToolTree};
use crate::capture::files::path::SourcePath;
use crate::capture::formats::timestamps;
use crate::capture::record::{CaptureRecord, TimedRecord};
use crate::{Options, Part};

/// What one file contributes to a snapshot.
pub(super) struct SnapshotFile {
    pub file: SourcePath,
    pub tree: Option<ToolTree>,
    /// The file's scopes count as complete only if every file in its folder was read.
    pub is_in_complete_folder: bool,
    pub content: SnapshotBuilder,
}

const FROM_OBJECTS: &str = "the latest timestamp in the objects";

/// The files of one snapshot.
struct FileGroup {
    format: &'static str,
    /// The folder of a tool's tree. `None` for loose files.
    root: Option<String>,
    paths: Vec<String>,
    content: SnapshotBuilder,
    timestamp_file: Option<Time>,
    modified: Option<Time>,
}

impl FileGroup {
    fn new(format: &'static str, root: Option<String>) -> FileGroup {
        FileGroup {
            format,
            root,
            paths: Vec::new(),
            content: SnapshotBuilder::default(),
            timestamp_file: None,
            modified: None,
        }
    }

    fn add(&mut self, parsed: SnapshotFile) {
        self.modified = self.modified.max(parsed.file.modified);
        self.paths.push(parsed.file.path);
        self.content.merge(parsed.content);
    }

    /// Whether the file must start a new snapshot because it repeats an object. A second list of Nodes does too: it may
    /// be from another cluster, and the merge detects that only between separate snapshots.
    fn conflicts_with(&self, file: &SnapshotFile, options: &Options) -> bool {
        let ours = &self.content.snapshot;
        let theirs = &file.content.snapshot;
        theirs.shares_an_object_with(ours)
            || !options.same_cluster && theirs.nodes().next().is_some() && ours.nodes().next().is_some()
    }

    /// Whether the resourceVersions show that this snapshot was taken after the other.
    fn follows(&self, other: &FileGroup) -> bool {
        let ours = &self.content.snapshot;
        let theirs = &other.content.snapshot;
        ours.is_ahead_of(theirs) && !theirs.is_ahead_of(ours)
    }

    /// The tree's folder, or the common start of the loose files' paths.
    fn label(&self) -> String {
        match (&self.root, self.paths.as_slice()) {
            (Some(root), _) => root.clone(),
            (None, [first, rest @ ..]) if rest.iter().any(|path| path != first) => {
                let shared = first.char_indices().take_while(|(at, c)| {
                    rest.iter().all(|path| path.get(*at..).is_some_and(|tail| tail.starts_with(*c)))
                });
                format!("{}*", shared.map(|(_, c)| c).collect::<String>())
            }
            (None, paths) => paths.first().cloned().unwrap_or_default(),
        }
    }

    /// The snapshot's time from the most reliable source that there is, and the name of that source.
    fn time(&self, options: &Options) -> (Time, &'static str) {
        let root = self.root.as_deref().filter(|_| self.format == INSIGHTS).unwrap_or_default();
        let named = root.rsplit('/').find_map(timestamps::from_insights_name);
        let candidates = [
            (options.captured_at, "--captured-at"),
            (named, "its name"),
            (self.timestamp_file, "its timestamp file"),
            (self.content.latest, FROM_OBJECTS),
        ];
        let known = candidates.into_iter().find_map(|(time, from)| Some((time?, from)));
        known.unwrap_or_else(|| options.fallback_time(self.modified))
    }
}

/// Makes one snapshot of each tool's tree. Loose files make one snapshot too, until an object appears a second time.
pub(super) fn assemble(
    files: Vec<SnapshotFile>,
    folder_times: &BTreeMap<String, Time>,
    options: &Options,
) -> Vec<(Part, TimedRecord)> {
    let mut groups = group_files(files, folder_times, options);
    let times = times(&groups, options);
    fill_masks(&mut groups, &times);

    let snapshots = times.into_iter().zip(groups).map(|((time, time_from), group)| {
        let part = Part {
            path: group.label(),
            format: group.format,
            files: group.paths.len() as u64,
            records: group.content.snapshot.objects.len() as u64,
            is_snapshot: true,
            first: time,
            last: time,
            time_from,
        };
        let mut snapshot = group.content.snapshot;
        snapshot.distrust_failed_lists();
        (part, (time, CaptureRecord::Snapshot(Box::new(snapshot))))
    });
    snapshots.collect()
}

fn group_files(files: Vec<SnapshotFile>, folder_times: &BTreeMap<String, Time>, options: &Options) -> Vec<FileGroup> {
    let insights = files.iter().filter_map(|file| file.tree.as_ref()).filter(|tree| tree.format == INSIGHTS);
    let insights_roots: BTreeSet<String> = insights.map(|tree| tree.root.clone()).collect();
    let mut trees = BTreeMap::<String, FileGroup>::new();
    let mut loose = Vec::<FileGroup>::new();

    for parsed in files {
        let is_inside = |folder: &str| parsed.file.path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'));
        let is_in_same_archive = |folder: &str| folder.len() >= parsed.file.enclosing().len();
        // The folders around the file that have a `timestamp` file, outermost first.
        let dated: Vec<_> =
            folder_times.iter().filter(|(folder, _)| is_inside(folder) && is_in_same_archive(folder)).collect();
        let tree = match (insights_roots.iter().find(|root| is_inside(root)), dated.first()) {
            (Some(root), _) => Some(ToolTree { format: INSIGHTS, root: root.clone() }),
            (None, Some((outermost, _))) => Some(ToolTree { format: MUST_GATHER, root: (*outermost).clone() }),
            (None, None) => parsed.tree.clone(),
        };

        match (tree, loose.last_mut()) {
            (Some(ToolTree { format, root }), _) => {
                let group = trees.entry(root.clone()).or_insert_with(|| FileGroup::new(format, Some(root)));
                group.timestamp_file = group.timestamp_file.max(dated.last().map(|(_, time)| **time));
                group.add(parsed);
            }
            (None, Some(group)) if !group.conflicts_with(&parsed, options) => group.add(parsed),
            (None, _) => {
                let mut group = FileGroup::new("kubectl output", None);
                group.add(parsed);
                loose.push(group);
            }
        }
    }
    trees.into_values().chain(loose).collect()
}

/// The time of each group, and where it comes from.
///
/// If the newest object was deleted between two snapshots, their timestamps put them in the wrong order. Their order
/// within one file, or else their resourceVersions, therefore take precedence.
fn times(groups: &[FileGroup], options: &Options) -> Vec<(Time, &'static str)> {
    let mut times: Vec<_> = groups.iter().map(|group| group.time(options)).collect();
    for second in 1..groups.len() {
        let first = second - 1;
        let is_in_same_file = groups[first].paths.last() == groups[second].paths.first();
        let (earlier, later) = if is_in_same_file || groups[second].follows(&groups[first]) {
            (first, second)
        } else if groups[first].follows(&groups[second]) {
            (second, first)
        } else {
            continue;
        };
        if times[later].1 == FROM_OBJECTS && times[later].0 <= times[earlier].0 {
            times[later] = (times[earlier].0 + Span::seconds(1), "the snapshot before it");
        }
    }
    times
}

/// Fills in each Insights archive's masked values from the other snapshots, trying the nearest in time first.
fn fill_masks(groups: &mut [FileGroup], times: &[(Time, &str)]) {
    let timed = groups.iter_mut().zip(times.iter().map(|(time, _)| *time));
    let (masked, mut unmasked): (Vec<_>, Vec<_>) = timed.partition(|(group, _)| group.format == INSIGHTS);
    for (group, time) in masked {
        unmasked.sort_by_key(|(_, other)| (*other - time).max(time - *other));
        let nearest_first: Vec<_> = unmasked.iter().map(|(group, _)| &group.content.snapshot).collect();
        insights_masks::fill(&mut group.content.snapshot, &nearest_first);
    }
}
