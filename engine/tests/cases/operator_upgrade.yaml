# The rule operator-upgrade. Its reinstall has more cases in reinstall.yaml.
shared:
  - &failed {put: {old: ~, new: ~, sub: ~, catalog: ~, failed-plan: ~}}
  - &newer-catalog {catalog: {spec.image: "catalog:2"}}
  - &reinstall [delete sub proposed, delete new proposed, delete old proposed, create sub proposed]
  - &immutable {put: {old: ~, new: {like: immutable}, controller: ~}}
  - &immutable-failure
    {phase: Failed, lastTransitionTime: +0s, message: 'Deployment.apps "controller" is invalid: field is immutable'}

cases:
  copies are ignored by any of their three marks:
    - at: 1h
      put:
        a: {like: new, namespace: a, labels: {olm.copiedFrom: numa}}
        b: {like: new, namespace: b, status.reason: Copied}
        c: {like: new, namespace: c, annotations: {olm.operatorNamespace: numa}}
        new: {annotations: {olm.operatorNamespace: numa}}
      findings: [new open Stalled]
  a CSV that is Succeeded, Replacing or Deleting is not stuck:
    - at: 1h
      put: {old: ~, new: {status.phase: Succeeded}, gone: {like: new, name: gone, status.phase: Deleting}}
      findings: []
  a success in the history is an operator that broke later:
    - {at: 1h, put: {new: {status: {phase: Failed, conditions: [{phase: Succeeded}, {phase: Failed}]}}}, findings: []}
  a success is remembered after it has left the history, for that uid:
    - {put: {new: {status.phase: Succeeded}}}
    - {at: 1h, patch: {new: {status.phase: Pending}}, findings: []}
    - {delete: [new], put: {new: ~}, findings: [new open Stalled]}
  changing phases do not restart the clock:
    - {at: 1m, put: {new: ~}}
    - {at: 5m, patch: {new: {status.phase: Installing}}}
    - {at: 9m, patch: {new: {status: {phase: InstallReady, message: waiting for pods}}}, findings: [new pending Stalled]}
    - at: 20m
      findings: [{is: new open Stalled, severity: warning, since: +0s, openedAt: +10m, message: [waiting for pods, numa.v1]}]
      commands: []
  a CSV with no status or age is stalled from first sight:
    - {at: 1m, put: {new: {status: ~, spec: ~, metadata.creationTimestamp: ~}}}
    - {at: 20m, findings: [{is: new open Stalled, openedAt: +11m}]}

  a failed plan opens at once and proposes nothing:
    - {<<: *failed, findings: [{is: new open InstallPlanFailed, openedAt: +0s, message: [the Role is invalid]}], commands: []}
  a plan that fails later opens the waiting finding then:
    - {put: {new: ~, plan: ~}}
    - {at: 3m, patch: {plan: {status: {phase: Failed, message: quota}}}}
    - findings: [{is: new open InstallPlanFailed, since: +0s, openedAt: +3m, message: [quota]}]
  a refused CRD is recognised by either phrase:
    - *failed
    - patch: {failed-plan: {conditions: {Installed: {status: False, message: error validating existing CRs of widgets}}}}
      findings: [{is: new open CRDUpdateRefused, message: [widgets]}]
    - patch: {failed-plan: {conditions: {Installed: {status: False, message: risk of data loss updating gadgets}}}}
      findings: [{is: new open CRDUpdateRefused, message: [gadgets]}]
  the phrase counts wherever the plan has it:
    - {<<: *failed, patch: {failed-plan: {status.message: risk of data loss updating gadgets}}}
    - findings: [{is: new open CRDUpdateRefused, message: [gadgets]}]
  the subscription reports the failure of a plan that is gone:
    - put: {new: ~, sub: {conditions: {InstallPlanFailed: {status: True, message: risk of data loss}}}}
      findings: [new open CRDUpdateRefused]
    - patch: {sub: {conditions: {InstallPlanFailed: {status: True, reason: InstallComponentFailed}}}}
      findings: [{is: new open InstallPlanFailed, message: [InstallComponentFailed]}]
  only the newest plan that lists it counts:
    - put:
        new: ~
        plan: ~
        zz-older: {like: failed-plan, metadata.creationTimestamp: -1h}
        unrelated: {like: failed-plan, metadata.creationTimestamp: +1s, spec.clusterServiceVersionNames: [other.v7]}
        elsewhere: {like: failed-plan, metadata.creationTimestamp: +1s, namespace: other}
      findings: [new pending Stalled]
  a failed plan explains more than the symptoms:
    - {<<: *failed, patch: {new: {status.reason: RequirementsNotMet}}, findings: [new open InstallPlanFailed]}

  a changed catalog brings the reinstall, in order and for approval:
    - *failed
    - at: 5m
      patch: *newer-catalog
      commands:
        - {is: delete sub proposed, needsApproval: true}
        - {is: delete new proposed, needsApproval: true}
        - {is: delete old proposed, needsApproval: true}
        - is: create sub proposed
          needsApproval: true
          body:
            metadata: {name: sub, namespace: numa, labels: {team: perf}, uid: ~, resourceVersion: ~}
            spec: {name: numa, channel: stable, source: catalog, sourceNamespace: market, startingCSV: ~}
            status: ~
    - {at: 6m, patch: {catalog: {spec.image: "catalog:3"}, sub: {status.lastUpdated: +6m}}, commands: *reinstall}
  a changed subscription brings the reinstall:
    - *failed
    - {at: 5m, patch: {sub: {spec.channel: fast}}, commands: [{}, {}, {}, {body: {spec: {channel: fast}}}]}
  a person can ask for a reinstall, and the new subscription does not ask again:
    - *failed
    - {patch: {sub: {annotations: {driftlog/reinstall: ""}}}, commands: [{}, {}, {}, {body: {metadata: {annotations: ~}}}]}
  a change before the failure, or in its second, is what caused it:
    - {put: {old: ~, sub: ~, catalog: ~}}
    - {at: 1m, patch: *newer-catalog}
    - at: 2m500ms
      patch: {sub: {spec.channel: fast}}
      put: {new: ~, failed-plan: {conditions: {Installed: {status: False, lastTransitionTime: +2m}}}}
    - {at: 1h, findings: [new open InstallPlanFailed], commands: []}
  status, labels, the first listing and other catalogs are no change:
    - {put: {old: ~, new: ~, sub: ~, failed-plan: ~, other: {like: catalog}}}
    - {at: 1m, put: {catalog: ~}}
    - at: 2m
      patch: {catalog: {status.state: READY, labels: {a: b}}, sub: {status.lastUpdated: +2m}, other: {spec.image: x}}
      commands: []
  a catalog made again with another image is a change:
    - *failed
    - {at: 1m, delete: [catalog]}
    - {at: 2m, put: *newer-catalog, commands: *reinstall}
  a change seen before the CSV still counts:
    - {put: {old: ~, sub: ~, catalog: ~, failed-plan: ~}}
    - {at: 1m, patch: *newer-catalog}
    - {at: 2m, put: {new: ~}, commands: *reinstall}
  a first install has no old CSV to delete:
    - {put: {new: {spec: ~}, sub: {annotations: {driftlog/reinstall: now}}, failed-plan: ~}}
    - commands: [delete sub proposed, delete new proposed, create sub proposed]
  another CSV's subscription is not reinstalled:
    - {<<: *failed, patch: {sub: {status.currentCSV: other.v7, annotations: {driftlog/reinstall: now}}}, commands: []}
  a subscription that someone is deleting is not brought back:
    - *failed
    - {at: 1m, patch: {sub: {metadata.deletionTimestamp: +1m, annotations: {driftlog/reinstall: now}}}, commands: []}
  a pause on any of the targets stops all the steps:
    - {<<: *failed, patch: {old: {annotations: {driftlog/paused: ""}}}}
    - {at: 1m, patch: *newer-catalog, commands: []}

  a veto is overridden on the old CSV's condition, keeping other types:
    - settings: {mode: enforce}
      put:
        new: {like: vetoed}
        veto: {spec.overrides: [{type: Upgradeable, status: "False"}, {type: Other, status: "True"}]}
        own: {like: veto, name: numa.v2}
    - at: 10m
      findings: [{is: new open NotUpgradeable, message: [a migration is running]}]
      commands:
        - is: patch veto awaiting-approval
          needsApproval: true
          subresource: ~
          body: {spec: {overrides: [{type: Other}, {type: Upgradeable, status: "True", reason: "*", message: "*"}]}}
    - {approve: veto}
    - {at: 1h, writes: [10m patch veto]}
  with no condition to override, the veto is only reported:
    - {at: 10m, put: {new: {like: vetoed}}, findings: [new open NotUpgradeable], commands: []}
  nothing is overridden while plans are unknown:
    - {at: 10m, put: {new: {like: vetoed}, veto: ~}, sight: {InstallPlan: unknown}}
    - {findings: [new open NotUpgradeable], commands: [], skipped: {operator-upgrade: [InstallPlan]}}
  unmet requirements are listed, and come before an old failure:
    - at: 10m
      put:
        controller: ~
        new:
          status:
            reason: RequirementsNotMet
            conditions: [*immutable-failure]
            requirementStatus:
              - {kind: CustomResourceDefinition, name: widgets, status: NotPresent, message: no such CRD}
              - {kind: ServiceAccount, name: robot, status: PresentNotSatisfied, message: rules are lacking}
              - {kind: Role, name: fine, status: Present}
              - {kind: APIService, name: served, status: DeploymentFound}
      findings:
        - is: new open RequirementsNotMet
          message: [CustomResourceDefinition widgets, no such CRD, ServiceAccount robot, rules are lacking, "!fine", "!served"]
      commands: []
  an immutable field has the named deployment deleted:
    - *immutable
    - at: 10m
      findings: [{is: new open ImmutableField, message: [spec.selector]}]
      commands: [{is: delete controller proposed, needsApproval: true}]
    - {patch: {new: {status: {phase: Installing, reason: InstallWaiting, message: "", conditions: [*immutable-failure]}}}}
    - {findings: [new open ImmutableField], commands: [delete controller proposed]}
  the deployment must belong to one of the two CSVs:
    - {<<: *immutable, patch: {controller: {labels: {olm.owner: other.v7}}}}
    - {at: 10m, commands: []}
    - {patch: {controller: {labels: {olm.owner: ~}}}, commands: []}
    - {patch: {controller: {labels: {olm.owner: numa.v2}}}, commands: [delete controller proposed]}
  an immutable field of another kind deletes nothing:
    - {<<: *immutable, patch: {new: {status.message: 'Service "controller" is invalid: field is immutable'}}}
    - {at: 10m, findings: [new open ImmutableField], commands: []}
  the deployment that replaced it is not blamed for the old failure:
    - *immutable
    - {at: 11m, delete: [controller]}
    - {at: 12m, put: {controller: {labels: {olm.owner: numa.v2}}}, commands: [delete controller withdrawn]}
    - {at: 13m, patch: {new: {status.lastTransitionTime: +13m}}, commands: [{}, delete controller proposed]}
  only the latest failure is reported:
    - at: 10m
      put:
        controller: ~
        new: {status.conditions: [*immutable-failure, {phase: Failed, reason: OwnerConflict, message: owned by rival}, {phase: Pending}]}
      findings: [{is: new open OwnerConflict, message: [owned by rival]}]
    - {patch: {new: {status: {phase: Failed, reason: InstallCheckFailed, message: timeout}}}}
    - {findings: [{is: new open Stalled, message: [timeout]}], commands: []}

  a subscription's condition counts from its own time:
    - at: 5m
      put: {sub: {conditions: {BundleUnpackFailed: {status: True, lastTransitionTime: +1m, message: deadline}}}}
    - {at: 1h, findings: [{is: sub open BundleUnpackFailed, since: +1m, openedAt: +11m, message: [deadline]}], commands: []}
  the five conditions rank in a fixed order, and one without a time counts from when it is seen:
    - at: 1m
      put: {sub: {conditions: {InstallPlanMissing: True}}}
      findings: [sub pending InstallPlanMissing]
    - {patch: {sub: {conditions: {CatalogSourcesUnhealthy: True}}}, findings: [sub pending CatalogSourcesUnhealthy]}
    - {patch: {sub: {conditions: {ResolutionFailed: True}}}, findings: [sub pending ResolutionFailed]}
    - {patch: {sub: {conditions: {BundleUnpackFailed: True}}}, findings: [sub pending BundleUnpackFailed]}
    - {patch: {sub: {conditions: {InstallPlanFailed: True}, annotations: {driftlog/reinstall: now}}}}
    - {at: 1h, findings: [{is: sub open InstallPlanFailed, openedAt: +11m}], commands: []}
  a subscription's reason and message are both quoted:
    - put: {sub: {conditions: {ResolutionFailed: {status: True, reason: ConstraintsNotSatisfiable, message: no such channel}}}}
      findings: [{message: [ConstraintsNotSatisfiable, no such channel]}]
  a missing plan matters only while an upgrade is pending:
    - {put: {old: ~, sub: {status.state: AtLatestKnown, conditions: {InstallPlanMissing: True, ResolutionFailed: False}}}, findings: []}
  waiting for a person's approval is no fault:
    - put:
        old: {status.phase: Succeeded}
        plan: {status.phase: RequiresApproval}
        sub: {conditions: {InstallPlanPending: {status: True, reason: RequiresApproval}}}
    - {at: 1d, findings: []}
  a subscription with an unfinished CSV has no finding of its own:
    - {at: 1h, put: {new: ~, sub: {conditions: {ResolutionFailed: {status: True, lastTransitionTime: +0s}}}}}
    - findings: [new open Stalled]
    - {at: 2h, patch: {new: {status.phase: Succeeded}}, findings: [new resolved Stalled, {is: sub open ResolutionFailed, openedAt: +2h}]}
  an unfinished copy of a CSV does not hide the subscription's finding:
    - put: {new: {status.reason: Copied}, sub: {conditions: {ResolutionFailed: True}}}
      findings: [sub pending ResolutionFailed]
