// The types of the server's answers. The browser never loads this file: only the type checker reads it.
//
// A time is a number of microseconds since 1970. An `id` of an object has the form `apps/Deployment/shop/web`. A
// `story` is the id of a finding, or of a remedy that needed no finding. A `record` is a number in the log.

/**
 * @typedef {[number, number]} Range
 * @typedef {{id: string, kind: string, namespace: string, name: string}} Name
 * @typedef {{names: Name[], total: number}} Names
 * @typedef {{label: string, text: string}} Labelled
 * @typedef {{offset: number, limit: number, total: number}} Paged
 */

/**
 * The recording as a whole. `edition` changes whenever the log grows or the daemon's state changes. `whole` is the
 * range of all that is known or inferred, `opening` that of the slider, and `fitted` that of the lanes. `start` is the
 * time of the first record, and `at` and `since` come from the flags of `serve`.
 * `activity` has, for each slice of `opening`, the number of changes and whether
 * anything was wrong.
 * @typedef {{from: number, to: number | null, reason: string}} Gap
 * @typedef {{state: "none" | "stopped" | "starting" | "failing" | "recording" | "unknown", cause: string}} Daemon
 * @typedef {{edition: string, name: string, cluster: string | null, daemon: Daemon, whole: Range | null,
 *   opening: Range | null, fitted: Range | null, start: number | null, since: number | null, at: number | null,
 *   activity: [number, boolean][] | null, isSnapshot: boolean, warnings: string[], gaps: Gap[], namespaces: string[],
 *   kinds: string[], views: string[], legend: [string, string][], takesOrders: boolean,
 *   restriction: string | null}} Recording
 */

/**
 * A diff, in which each piece of a line comes with whether it is what differs. A page is a document of blocks.
 * @typedef {{sign: string, pieces: [boolean, string][]}} DiffLine
 * @typedef {{hunks: {path: string, lines: DiffLine[]}[], omitted: number}} Diff
 * @typedef {{object: string, at: number}} Link
 * @typedef {{type: "heading" | "prose", text: string} | {type: "blank"}
 *   | {type: "field", label: string, text: string, link: Link | null} | {type: "changes", diff: Diff}
 *   | {type: "table", columns: string[], rows: string[][], links?: (Link | null)[]}
 *   | {type: "listing", title: string, text: string}} Block
 * @typedef {{blocks: Block[]}} Page
 */

/**
 * One change, with its first few fields. It has no `record` if it is inferred.
 * @typedef {{path: string, from: string | null, to: string | null}} Field
 * @typedef {{object: Name, verb: string, time: number, isTimeExact: boolean, record: number | null,
 *   writer: string | null, isAnswer: boolean, fields: Field[], moreFields: number, note: string | null}} Change
 * @typedef {Paged & {changes: Change[], hiddenAnswers: number, routine: number}} Changes
 * @typedef {{object: Name, change: string, writes: string[], diff: Diff}} ObjectDiff
 * @typedef {Paged & {objects: ObjectDiff[], transient: number, health: {began: Names, ended: Names}, created: Names,
 *   recordedSince: number | null}} Comparison
 */

/**
 * The overview. A problem without a `story` is a failure, and `asOf` is the last moment of one that has ended.
 * @typedef {{story?: string, title?: string, object: Name, severity: string, state: string, summary: string,
 *   since: number | null, until?: number | null, asOf?: number, isCurrent: boolean, alike?: Names, affected?: Names,
 *   cause?: {label: string, changes: Change[]} | null}} Problem
 * @typedef {{id: string, story: string, subject: Name, summary: string, state: string, page: Page,
 *   orders: {approve: string, reject: string} | null}} Command
 * @typedef {{tone: string, title: string, notes: string[], isStale: boolean}} Headline
 * @typedef {Paged & {at: number, headline: Headline, problems: Problem[], current: number, progressing: Names,
 *   waiting: Command[], waitingTotal: number, alerts: Labelled[], limits: Labelled[],
 *   upgrades: {object: Name, title: string, fields: Labelled[]}[]}} Problems
 */

/**
 * An incident: a finding, or a failing object. A node of its graph has the index of the node that it hangs from.
 * @typedef {{object: Name, parent: number | null, relation: string, note: string, isCause: boolean,
 *   status: string | null}} GraphNode
 * @typedef {{nodes: GraphNode[], omitted: number}} Graph
 * @typedef {{label: string, change: Change, diff: Diff, effect?: string, certainty?: string, through?: Change[],
 *   undo?: {text: string, command: string | null} | null}} Cause
 * @typedef {{pod: Name, container: string, exitCode: number, message: string, log: string[]}} Crash
 * @typedef {{story?: string, title?: string, subject: Name, severity: string, state: string, since: number | null,
 *   until?: number | null, at?: number, notices?: string[], summary: string[], advice: string[], causes: Cause[],
 *   noCause: string | null, crashes?: Crash[], findings?: {story: string, title: string, text: string}[],
 *   commands?: Command[], graph: Graph, objects: Name[], range: Range, details: Page}} Incident
 */

/**
 * The lanes. A shape without `to` is a point.
 * @typedef {{class: string, from: number, to: number | null, title: string, story: string | null,
 *   command: string | null}} Shape
 * @typedef {{id: string, name: string, kind: string, place: string, depth: number, shapes: Shape[]}} Lane
 * @typedef {{lanes: Lane[], offset: number, total: number}} Lanes
 */

/**
 * What the inspector shows of one object.
 * @typedef {{record: number, time: number, text: string, isStatusOnly: boolean, isShown: boolean}} Version
 * @typedef {{object: Name, owner: Name | null, at: number, status: string | null, page: Page, versions: Version[],
 *   versionTotal: number, earlier: number | null, later: number | null}} Inspected
 * @typedef {{events: {object: Name, time: number, isWarning: boolean, text: string}[], total: number, later: number,
 *   areRecorded: boolean}} Events
 * @typedef {{pods: Name[], pod: string, containers: string[], container: string, isPrevious: boolean,
 *   isCapture: boolean, lines: string[], omitted: number, command: string}} Logs
 */

/**
 * The answer of each endpoint.
 * @typedef {{problems: Problems, finding: Incident, why: Incident, lanes: Lanes, object: Inspected, events: Events,
 *   logs: Logs, changes: Changes, comparison: Comparison, view: Paged & {page: Page}}} Answers
 */

export {};
