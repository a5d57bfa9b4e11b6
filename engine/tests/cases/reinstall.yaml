# When a reinstall is proposed, how its steps are paced, and what is said when it falls short of its goal.
shared:
  - &failed {put: {old: ~, new: ~, sub: ~, catalog: ~, failed-plan: ~}}
  - &newer-catalog {catalog: {spec.image: "catalog:2"}}
  - &reinstall [delete sub proposed, delete new proposed, delete old proposed, create sub proposed]
  - &asked
    settings: {mode: enforce}
    put: {old: ~, new: ~, sub: {annotations: {driftlog/reinstall: now}}, catalog: ~, failed-plan: ~, version: ~}
  - &finalizers {new: {metadata.finalizers: [csv-cleanup]}, old: {metadata.finalizers: [csv-cleanup]}}
  - &chain-of-three
    put: {newest: {like: new, name: numa.v3, spec.replaces: numa.v2}, later: {like: plan, spec.clusterServiceVersionNames: [numa.v3]}}
    patch: {sub: {status: {currentCSV: numa.v3, installedCSV: numa.v3}}, catalog: {spec.image: "catalog:2"}}
  - &installed {put: {new: {status.phase: Succeeded}}, patch: {sub: {status.currentCSV: numa.v2}}}
  - &inherited
    sub:
      status: {currentCSV: numa.v2, installedCSV: numa.v2, state: UpgradePending, installPlanRef: {name: gone}}
      conditions: {InstallPlanMissing: True}

cases:
  only a field that can alter the bundle is a change:
    - *failed
    - at: 1m
      patch: {catalog: {spec.displayName: renamed, spec.priority: 1}, sub: {spec.installPlanApproval: Automatic, spec.config: {env: []}}}
      commands: []
    - {at: 2m, patch: {catalog: {spec.address: "catalog.test:50051"}}, commands: *reinstall}
  another source is a change:
    - {<<: *failed, patch: {sub: {spec.source: elsewhere}}}
    - {at: 1m, patch: {sub: {spec.source: catalog}}, commands: *reinstall}
  a change that is taken back is none:
    - *failed
    - {at: 1m, patch: *newer-catalog}
    - {at: 2m, patch: {catalog: {spec.image: "catalog:1"}}, commands: [delete sub withdrawn, {}, {}, {}]}
  a change during OLM's retries counts once the plan has failed:
    - {put: {old: ~, new: ~, sub: ~, catalog: ~, plan: {status: {phase: Installing, startTime: +0s}}}}
    - {at: 20s, patch: *newer-catalog, commands: []}
    - at: 1m
      patch: {plan: {status.phase: Failed, conditions: {Installed: {status: False, lastTransitionTime: +1m}}}}
      commands: *reinstall
  a change that was missed counts from when it was written:
    - {put: {old: ~, sub: ~, catalog: ~}}
    - at: 1h
      afterDowntime: true
      put: {new: ~, failed-plan: {status.startTime: +20m}}
      patch: {catalog: {spec.image: "catalog:2", metadata.managedFields: [{time: +19m, fieldsV1: {"f:spec": {"f:image": {}}}}]}}
      commands: []
    - at: 2h
      afterDowntime: true
      patch: {catalog: {spec.image: "catalog:3", metadata.managedFields: [{time: +90m, fieldsV1: {"f:spec": {"f:image": {}}}}]}}
      commands: *reinstall
  every CSV of a chain of three goes, newest first:
    - *failed
    - at: 1m
      <<: *chain-of-three
      commands: [delete sub proposed, delete newest proposed, delete new proposed, delete old proposed, create sub proposed]
  a newer bundle that fails too is not tried again:
    - *failed
    - {at: 1m, <<: *chain-of-three}
    - at: 2m
      patch: {later: {status: {phase: Failed, startTime: +1m5s}}}
      commands: [delete sub withdrawn, {}, {}, {}, {}]
  a newer CSV that has succeeded is left alone:
    - *failed
    - {at: 1m, <<: *chain-of-three}
    - {patch: {newest: {status.phase: Succeeded}}, commands: [delete sub withdrawn, {}, {}, {}, {}]}
  the failure of the plan before is not blamed on a newer CSV:
    - {<<: *failed, patch: {sub: {conditions: {InstallPlanFailed: {status: True, lastTransitionTime: +0s}}}}}
    - {at: 1m, <<: *chain-of-three, findings: [new open InstallPlanFailed, {is: newest pending Stalled, advice: [replaces numa.v2]}]}
  CSVs that replace each other end the chain:
    - {<<: *asked, patch: {old: {spec.replaces: numa.v2}}, commands: 4}
  annotations are kept, but not ours, kubectl's copy or the name of a plan that will be gone:
    - <<: *asked
      patch: {sub: {annotations: {example.com/ticket: T-1, olm.generated-by: plan, kubectl.kubernetes.io/last-applied-configuration: "{}"}}}
    - {approve: sub}
    - at: 1m
      objects:
        sub:
          metadata:
            annotations: {example.com/ticket: T-1, driftlog/reinstall: ~, olm.generated-by: ~, kubectl.kubernetes.io/last-applied-configuration: ~}
  the warnings name the downtime, and any manual subscription in the namespace:
    - {<<: *asked, commands: [{warnings: [[at least 10s, stays down]]}, {}, {}, {}]}
    - put: {neighbour: {like: sub, status: ~, spec.installPlanApproval: Manual}}
      commands: [{warnings: ["*", [manual approval, neighbour]]}, {}, {}, {}]

  it lets OLM react to a changed catalog first:
    - {<<: *failed, settings: {mode: enforce}}
    - {at: 1m, patch: *newer-catalog}
    - {approve: sub, writes: [], commands: [{hold: {guard: readiness, until: +1m10s}}, {}, {}, {}]}
    - {at: 1m15s, writes: [1m10s delete sub, 1m10s delete new, 1m10s delete old]}
  it does not begin without a catalog that has the operator:
    - {<<: *asked, patch: {catalog: {status.connectionState.lastObservedState: TRANSIENT_FAILURE}}}
    - {approve: sub, commands: [{hold: {guard: readiness, message: [TRANSIENT_FAILURE]}}, {}, {}, {}]}
    - {at: 1m, delete: [catalog], commands: [{hold: {guard: readiness, message: [exists]}}, {}, {}, {}]}
    - put: {catalog: ~}
      patch: {sub: {conditions: {ResolutionFailed: {status: True, message: no operators found in channel stable}}}}
    - {at: 1h, writes: []}
    - {patch: {sub: {conditions: {ResolutionFailed: ~}}}, writes: 3}
  each step waits until the one before has taken effect:
    - {<<: *asked, patch: *finalizers}
    - {approve: sub}
    - {at: 15s, writes: [0s delete sub, 0s delete new], commands: [{}, {}, {is: delete old held, hold: {guard: deletion}}, {}]}
    - {delete: [new], writes: 3}
    - {at: 30s, delete: [old]}
    - {at: 1m, writes: [0s delete sub, 0s delete new, 15s delete old, 40s create sub]}
  an answer is not enough while the watch is behind:
    - *asked
    - {approve: sub, watchLags: true}
    - {at: 1m, writes: 1}
    - {watchLags: false, writes: 3}
  a later delete that the daemon held back is sent again:
    - *asked
    - {approve: sub, replies: [served, not-sent]}
    - {at: 1m, writes: 5, objects: {new: ~, old: ~, sub: "*"}}
  the finding stays open until the new CSV has succeeded:
    - *asked
    - {approve: sub}
    - {at: 1m, writes: 4, findings: [new open InstallPlanFailed], commands: [{goal: {state: awaited}}, {}, {}, {}]}
    - {at: 2m, put: {new: ~}, patch: {sub: {status.currentCSV: numa.v2}}, findings: [new open InstallPlanFailed], delete: [failed-plan]}
    - at: 3m
      patch: {new: {status.phase: Succeeded}}
      findings: [{is: new resolved InstallPlanFailed, resolution: [numa.v2 has succeeded]}]
      commands: [{goal: {state: reached, since: +3m}}, {}, {}, {}]

  a step that never takes effect is critical, and the remedy still goes on:
    - {<<: *asked, patch: *finalizers}
    - {approve: sub}
    - {at: 1m, silence: 1d}
    - {at: 4m, findings: [{severity: warning}]}
    - at: 6m
      findings:
        - is: new open RemedyUnfinished
          severity: critical
          silence: ~
          message: [numa.v2 is gone, "Done: delete Subscription numa/sub; delete ClusterServiceVersion numa/numa.v2"]
          advice: [csv-cleanup]
    - {delete: [new, old, failed-plan]}
    - {at: 7m, <<: *installed, writes: 4, findings: [new resolved RemedyUnfinished]}
  a pause in the middle is critical too, after the time that is set:
    - {<<: *asked, settings: {mode: enforce, guardrails: {stepTimeout: 1m}}}
    - {approve: sub}
    - {at: 5s, order: {pause: {}}}
    - {at: 2m, findings: [{is: new open RemedyUnfinished, message: [yet to create, paused by alice], advice: [driftlog resume]}]}
  turning the rule off in the middle is critical:
    - *asked
    - {approve: sub}
    - {at: 5s, settings: {mode: "off"}}
    - {at: 1h, writes: 3, findings: [{is: new open RemedyUnfinished, message: [yet to create, mode]}]}
  a watch that flaps extends the deadline only once:
    - *asked
    - {approve: sub}
    - {at: 5m, sight: {Deployment: resumed}}
    - {at: 5m20s, sight: {Deployment: resumed}, findings: [{severity: warning}]}
    - {at: 5m40s, sight: {Deployment: resumed}, findings: [new open RemedyUnfinished]}
  one rejection of a refused create does not end the critical finding:
    - *asked
    - {approve: sub, replies: [served, served, served, refused, refused, refused]}
    - {at: 1h, reject: sub, findings: [{is: new open RemedyUnfinished, message: [rejected before it could create]}]}
  a watch that stays down is critical:
    - *asked
    - {approve: sub}
    - {at: 5s, sight: {Subscription: lost}}
    - {at: 1h, writes: 3, findings: [{is: new open RemedyUnfinished, message: [cannot see]}]}
  a goal that was reached while the daemon was down is not critical:
    - *asked
    - {approve: sub}
    - {at: 1m, watchLags: true, delete: [failed-plan], <<: *installed}
    - {at: 1h, afterDowntime: true}
    - {at: 1h1s, watchLags: false, findings: [new resolved InstallPlanFailed]}
  a rejection in the middle is critical at once, and a second one ends that:
    - *asked
    - {approve: sub}
    - {at: 5s, reject: sub, findings: [{is: new open RemedyUnfinished, message: [rejected], advice: [driftlog approve]}]}
    - {at: 1h, reject: sub, writes: 3, findings: [{is: new resolved RemedyUnfinished, resolution: [alice, gave]}]}
  a subscription that inherits the old status is critical at once, and is recreated on approval:
    - *asked
    - {approve: sub}
    - at: 20s
      delete: [failed-plan]
      patch: *inherited
      findings: [{is: new open RemedyUnfinished, message: [has no CSV, InstallPlanMissing]}, sub pending InstallPlanMissing]
      commands: [{}, {}, {}, {}, {is: delete sub awaiting-approval, impact: normal}, create sub awaiting-approval]
    - {at: 1m, approve: sub}
    - at: 2m
      <<: *installed
      findings: [new resolved RemedyUnfinished]
      commands: [{goal: {state: abandoned}}, {}, {}, {}, {goal: {state: reached}}, create sub applied]
  a plan that completes and leaves no CSV is critical in time:
    - *asked
    - {approve: sub}
    - {at: 20s, delete: [failed-plan], put: {plan: ~}, patch: {sub: {status: {currentCSV: numa.v2, installPlanRef: {name: plan}}}}}
    - {at: 4m, commands: 4}
    - {at: 6m, findings: [new open RemedyUnfinished, sub pending CSVMissing], commands: 6}
  a new plan that waits for approval names the command to run:
    - *asked
    - {approve: sub}
    - at: 20s
      put: {plan: {status.phase: RequiresApproval}}
      patch: {sub: {status: {currentCSV: numa.v2, installPlanRef: {name: plan}}}}
      findings: [{severity: warning, escalation: [kubectl patch -n numa installplan plan]}]
    - {at: 1h, findings: [{is: new open RemedyUnfinished, message: [manual approval]}], commands: 4}
  a bundle that fails again is critical at once, and a better catalog brings another reinstall:
    - *asked
    - {approve: sub}
    - at: 2m
      put: {new: ~}
      patch: {sub: {status: {currentCSV: numa.v2, installPlanRef: {name: failed-plan}}}}
      findings: [{is: new open RemedyUnfinished, message: [the Role is invalid]}]
      commands: 4
    - {at: 3m, patch: *newer-catalog, commands: [{}, {}, {}, {}, delete sub awaiting-approval, delete new awaiting-approval, {}]}
  whoever deletes the new subscription has taken over:
    - *asked
    - {approve: sub}
    - {at: 1h, delete: [sub], findings: [{is: new resolved RemedyUnfinished, resolution: [someone deleted]}]}

  a subscription whose CSV is gone is critical:
    - {put: {old: {status.phase: Succeeded}, sub: {status.currentCSV: numa.v1}, catalog: ~}, findings: []}
    - {at: 1m, delete: [old]}
    - at: 1h
      findings: [{is: sub open CSVMissing, severity: critical, openedAt: +11m, advice: [kubectl annotate -n numa]}]
      commands: []
    - {patch: {sub: {annotations: {driftlog/reinstall: now}}}, commands: [delete sub proposed, create sub proposed]}
  a first install that waits for approval has lost no CSV:
    - {put: {plan: {status.phase: RequiresApproval}, sub: {status.installedCSV: ~}}}
    - {at: 1h, findings: []}
  no CSV is missed while CSVs are unknown:
    - {put: {sub: ~}, sight: {ClusterServiceVersion: unknown}}
    - {at: 1h, findings: []}
