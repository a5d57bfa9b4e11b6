- name: conditions of either polarity
  objects:
    - {is: a.io/v1 W not-ready, status: {conditions: [Ready=False]}}
    - {is: a.io/v1 W inverted, status: {conditions: [NotReady=True]}}
    - {is: a.io/v1 W stalled, status: {conditions: [Ready=True, Stalled=True]}}
    - {is: a.io/v1 W unsynced, status: {conditions: [Ready=True, Synced=False]}}
    - {is: a.io/v1 W deadline, status: {conditions: [Available=True, Progressing=False ProgressDeadlineExceeded]}}
    - {is: a.io/v1 W part, status: {conditions: [Ready=True, Archiving=False ArchivingFailed]}}
    - {is: a.io/v1 W only-parts, status: {conditions: [CacheReady=True, DatabaseReady=False]}}
    - {is: a.io/v1 W third-status, status: {conditions: [Available=Degraded]}}
    - {is: a.io/v1 W no-status, status: {conditions: [{type: SyncError}]}}
    - {is: a.io/v1 W as-map, status: {conditions: {ready: {type: ready, status: false}}}}
    - {is: a.io/v1 W ended, status: {conditions: [Finished=True Failed]}}
  expect:
    - "failing W not-ready: Ready=False"
    - "failing W inverted: NotReady=True"
    - "failing W stalled: Stalled=True"
    - "failing W unsynced: Synced=False"
    - "failing W deadline: Progressing=False"
    - "failing W part: Archiving=False"
    - "failing W only-parts: DatabaseReady=False"
    - "failing W third-status: Available=Degraded"
    - "failing W no-status: SyncError=True"
    - "failing W as-map: ready=False"
    - "failing W ended: Finished=True"

- name: a failure that is stated in passing
  objects:
    - {is: a.io/v1 W a, status: {conditions: [Ready=Unknown, Launched=Unknown LaunchFailed]}}
    - {is: a.io/v1 W b, status: {connection: {lastObservedState: TRANSIENT_FAILURE}}}
    - {is: a.io/v1 W c, status: {problems: [no such output]}}
    - {is: a.io/v1 W d, status: {message: Decryption error}}
    - {is: a.io/v1 W e, status: {reason: StrategyNotFound}}
    - {is: a.io/v1 W f, status: {cluster: {status: NO_QUORUM}}}
    - {is: a.io/v1 W fine, status: {phase: Ready, lastState: Failed, message: failed to connect}}
    - {is: a.io/v1 W uncounted, spec: {replicas: 1}, status: {readyReplicas: 0, conditions: [Available=True]}}
    - {is: a.io/v1 W upgradeable, status: {conditions: [ServerAvailable=True, UnsupportedOverridesUpgradeable=True]}}
    - {is: a.io/v1 Silent a, status: {message: "5 passed, 0 failed, no error"}}
  expect:
    - "failing W a: Launched=Unknown"
    - "failing W b: connection.lastObservedState=TRANSIENT_FAILURE"
    - "failing W c: problems"
    - "failing W d: Error"
    - "failing W e: Error"
    - "failing W f: cluster.status=NO_QUORUM"
    - unknown Silent

- name: conditions that only look bad
  objects:
    - {is: a.io/v1 W a, status: {conditions: [Ready=True, Degraded=False, Warning=True DeprecatedField, Active=False]}}
    - {is: a.io/v1 W b, status: {conditions: [Available=True, Progressing=True NewReplicaSetAvailable @06:00]}}
    - {is: a.io/v1 W c, status: {conditions: [Ready=True, Upgradeable=False CheckFailed, FailureDomainsReady=True]}}
    - {is: a.io/v1 W d, status: {conditions: [CacheReady=True, BackupReady=False NotConfigured]}}
    - {is: a.io/v1 W earlier-failure, status: {conditions: [Failed=True @07:00, Ready=True @08:00]}}
    - {is: a.io/v1 W history, status: {conditions: [Ready=True @08:00, Ready=False Error @07:00]}}
    - {is: a.io/v1 W info, status: {conditions: [Ready=True, {type: RouteReady, status: "False", reason: Failed, severity: Info}]}}

- name: phases, flags and errors at any depth
  objects:
    - {is: a.io/v1 W phase, status: {phase: PartiallyFailed}}
    - {is: a.io/v1 W deep, status: {state: Created, cluster: {health: HEALTH_WARN}}}
    - {is: a.io/v1 W parents, status: {parents: [{conditions: [Accepted=True]}, {conditions: [ResolvedRefs=False]}]}}
    - {is: a.io/v1 W task, status: {conditions: [Ready=True], tasks: [{state: RUNNING}, {state: FAILED}]}}
    - {is: a.io/v1 W flag, status: {healthy: false}}
    - {is: a.io/v1 W error, status: {readyToUse: false, error: {message: no space}}}
    - {is: a.io/v1 W stale-error, status: {phase: Running, errorMessage: no space}}
    - {is: a.io/v1 W past, status: {phase: Running, history: [{state: Failed}], lastFailedBackup: {phase: Failed}}}
    - {is: a.io/v1 W retried, status: {phase: Succeeded, steps: [{phase: Failed}, {phase: Succeeded}]}}
  expect:
    - "failing W phase: phase=PartiallyFailed"
    - "failing W deep: cluster.health=HEALTH_WARN"
    - "failing W parents: ResolvedRefs=False"
    - "failing W task: tasks[1].state=FAILED"
    - "failing W flag: healthy=false"
    - "failing W error: error"

- name: progress becomes a failure after two hours
  objects:
    - {is: a.io/v1 W recent, status: {conditions: [Ready=False Creating @10:00]}}
    - {is: a.io/v1 W long, status: {conditions: [Ready=False Creating @09:59]}}
    - {is: a.io/v1 W explained, status: {conditions: [Ready=False DoesNotExist @11:00, Issuing=True @11:00]}}
    - {is: a.io/v1 W never-started, status: {phase: Pending}}
    - {is: a.io/v1 W since-unknown, status: {phase: Upgrading}}
    - {is: a.io/v1 W long-task, status: {conditions: [Succeeded=Unknown Running @06:00]}}
    - {is: a.io/v1 W deleted, metadata: {deletionTimestamp: "@07:00"}, status: {phase: Ready}}
    - is: a.io/v1 W behind
      metadata: {generation: 2, managedFields: [{manager: kubectl, operation: Update, time: "@07:00"}]}
      status: {observedGeneration: 1, phase: Ready}
    - {is: a.io/v1 W hash, metadata: {generation: 2}, status: {observedGeneration: 7bcdbf, phase: Ready}}
  expect:
    - "progressing W recent: Ready=False"
    - "failing W long: Ready=False for over 2h"
    - "progressing W explained: Issuing=True, Ready=False"
    - "failing W never-started: phase=Pending for over 2h"
    - "progressing W since-unknown: phase=Upgrading"
    - "progressing W long-task: Succeeded=Unknown"
    - "failing W deleted: Terminating for over 2h"
    - "failing W behind: observedGeneration=1 for over 2h"

- name: replica counts
  objects:
    - {is: a.io/v1 W all, spec: {replicas: 2}, status: {readyReplicas: 2}}
    - {is: a.io/v1 W some, spec: {replicas: 2}, status: {readyReplicas: 1}}
    - {is: a.io/v1 W none, spec: {replicas: 2}, status: {readyReplicas: 0}}
  expect: ["progressing W some: NotReady", "failing W none: NotReady"]

- name: a pause explains that an object is not ready, but hides no error
  objects:
    - {is: a.io/v1 W spec, spec: {suspend: true}, status: {conditions: [Ready=False]}}
    - {is: a.io/v1 W annotated, metadata: {annotations: {a.io/pause-reconciliation: "true"}}}
    - {is: a.io/v1 W zero, spec: {replicas: 0}, status: {conditions: [Available=False]}}
    - {is: a.io/v1 W idled, status: {replicas: 0, unavailableReplicas: 0, conditions: [Available=False]}}
    - {is: a.io/v1 W broken, spec: {paused: true}, status: {conditions: [Ready=False InstallFailed]}}
  expect:
    - "suspended W spec: spec.suspend=true"
    - "suspended W annotated: a.io/pause-reconciliation=true"
    - "suspended W zero: spec.replicas=0"
    - "suspended W idled: replicas=0"
    - "failing W broken: Ready=False"

- name: a missing status is a failure only where others of the kind have one
  objects:
    - {is: a.io/v1 W served, spec: {}, status: {conditions: [Ready=True]}}
    - {is: a.io/v1 W ignored, spec: {}}
    - {is: a.io/v1 Monitor a, spec: {}}
    - {is: a.io/v1 Monitor b, spec: {}}
    - {is: a.io/v1 Monitor c, spec: {}, status: {phase: Ready}}
    - {is: a.io/v1 Young served, spec: {}, status: {phase: Ready}}
    - {is: a.io/v1 Young new, metadata: {creationTimestamp: "@11:00"}, spec: {}}
  expect: ["failing W ignored: NoStatus", unknown Monitor, unknown Young]

- name: a status that cannot be read is unknown
  objects:
    - {is: a.io/v1 Text a, status: broken}
    - {is: a.io/v1 Odd a, status: {conditions: [7, {type: 7}], phase: 7, state: Purple}}
    - {is: v1 ConfigMap shop/a, data: {phase: Failed}}
  expect: [unknown ConfigMap, unknown Odd, unknown Text]
