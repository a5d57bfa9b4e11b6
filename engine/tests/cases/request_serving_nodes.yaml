# The rule request-serving-nodes.
shared:
  - &short {put: {east: {like: dedicated}, survivor: ~, spare: ~}}
  - &rivals
    put:
      east: {like: dedicated}
      west: {like: dedicated}
      east-a: {like: unpaired-survivor}
      west-a: {like: unpaired-survivor, labels: {h/cluster: clusters-west}}
      spare: {like: unpaired}

cases:
  a replacement gets three labels and the taint in one patch:
    - {put: {east: {like: dedicated}, survivor: ~, second: ~}, findings: []}
    - {at: 10m, delete: [second]}
    - {at: 12m, findings: [{is: east open NoCandidate, severity: critical, openedAt: +11m, message: [pair-1]}], commands: []}
    - put: {spare: {spec.taints: [{key: keep, effect: NoExecute, timeAdded: -1h}]}}
      findings: [{is: east open NodeUnlabelled, severity: critical, openedAt: +11m, message: [spare]}]
      commands:
        - is: patch spare proposed
          needsApproval: false
          body:
            metadata: {labels: {h/cluster: clusters-east, h/cluster-name: east, h/cluster-namespace: clusters}}
            spec:
              taints:
                - {key: keep, effect: NoExecute, timeAdded: -1h}
                - {key: hypershift.openshift.io/cluster, value: clusters-east, effect: NoSchedule}
    - {settings: {mode: enforce}, findings: [east resolved NodeUnlabelled], writes: [12m patch spare]}
  a taint of the same key is replaced, not doubled:
    - {<<: *short, patch: {spare: {spec.taints: [{key: hypershift.openshift.io/cluster, value: past, effect: NoSchedule}]}}}
    - {at: 1m, commands: [{body: {spec: {taints: [{value: clusters-east}]}}}]}
  dots stay in the label's value:
    - {put: {east: {like: dedicated, name: a.b}, survivor: {labels: {h/cluster: clusters-a.b}}, spare: ~}}
    - {at: 1m, commands: [{body: {metadata: {labels: {h/cluster: clusters-a.b, h/cluster-name: a.b}}}}]}
  both annotations are needed for the rule to apply:
    - put:
        east: {like: dedicated, annotations: {h/cluster-scheduled: "false"}}
        west: {like: dedicated, annotations: {h/topology: ~}}
        north: {like: dedicated, annotations: {h/cluster-scheduled: ~}}
      findings: []
  two nodes are enough in any shape, and so are four:
    - {put: {east: {like: dedicated}, survivor: ~, second: {conditions: {Ready: False}, spec.unschedulable: true}}, findings: []}
    - {put: {third: {like: second}, fourth: {like: second}, spare: ~}, findings: []}
    - {patch: {third: {metadata.deletionTimestamp: +0s}, fourth: {metadata.deletionTimestamp: +0s}}, findings: []}
  a node with the cluster label alone is not one of its own:
    - {put: {east: {like: dedicated}, survivor: ~, second: {labels: {h/request-serving-component: ~}}}}
    - {at: 1m, findings: [{is: east open NoCandidate, message: [second is not a request-serving node]}], commands: []}
  every unusable node of the pair is named with the reason:
    - put:
        east: {like: dedicated}
        survivor: ~
        taken: {like: spare, labels: {h/cluster: clusters-west}}
        sick: {like: spare, conditions: {Ready: Unknown}}
        silent: {like: spare, status: ~}
        leaving: {like: spare, metadata.deletionTimestamp: +0s}
        fenced: {like: spare, spec.unschedulable: true}
        near: {like: spare, labels: {topology.kubernetes.io/zone: zone-a}}
        nowhere: {like: spare, labels: {topology.kubernetes.io/zone: ~}}
        stranger: {like: spare, labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-2}}
        unpaired: ~
    - at: 1m
      commands: []
      findings:
        - is: east open NoCandidate
          message: [pair-1, taken belongs to clusters-west, sick is not Ready, silent is not Ready, leaving is terminating,
                    fenced is cordoned, near is in the same zone, nowhere is not known,
                    "perhaps the lost node's: stranger (pair pair-2), unpaired (no pair)"]
  without pairs, only a node without one fits:
    - {put: {east: {like: dedicated}, unpaired-survivor: ~, spare: ~}, findings: [east pending NoCandidate]}
    - {at: 1m, put: {unpaired: ~}, commands: [patch unpaired proposed]}
  a sized cluster takes only a node of its size:
    - {<<: *short, patch: {east: {labels: {h/hosted-cluster-size: large}}}, findings: [{message: [size unset]}]}
    - {patch: {spare: {labels: {h/cluster-size: small}}}, findings: [{reason: NoCandidate, message: [small, large]}]}
    - {patch: {spare: {labels: {h/cluster-size: large}}}, findings: [east pending NodeUnlabelled]}
  an unsized cluster takes any size:
    - {<<: *short, patch: {spare: {labels: {h/cluster-size: small}}}, findings: [east pending NodeUnlabelled]}
  a pair reserved for another cluster is out:
    - *short
    - {put: {placeholder: {data.clusterName: west}}, findings: [{reason: NoCandidate, message: [spare, clusters/west]}]}
    - {patch: {placeholder: {data: {clusterName: east, clusterNamespace: other}}}, findings: [east pending NoCandidate]}
  a reservation that is ours, blank, elsewhere or for another pair is no obstacle:
    - *short
    - put:
        placeholder: ~
        elsewhere: {like: placeholder, namespace: default, data.clusterName: west}
        other: {like: placeholder, name: pair-2, data.clusterName: west}
      findings: [east pending NodeUnlabelled]
    - {patch: {placeholder: {data: ~}}, findings: [east pending NodeUnlabelled]}
  a paired node waits until config maps are known:
    - {<<: *short, sight: {ConfigMap: unknown}}
    - {at: 2m, findings: [east open NoCandidate], commands: [], skipped: {request-serving-nodes: [ConfigMap]}}
    - {sight: {ConfigMap: bookmark}, commands: [patch spare proposed]}
  an unpaired node does not need them:
    - {put: {east: {like: dedicated}, unpaired-survivor: ~, unpaired: ~}, sight: {ConfigMap: unknown}}
    - {at: 1m, commands: [patch unpaired proposed]}
  nothing is sent while config maps are forbidden, even for an unpaired node:
    - settings: {mode: enforce}
      sight: {ConfigMap: forbidden}
      put: {east: {like: dedicated}, unpaired-survivor: ~, unpaired: ~}
    - {at: 1m, commands: [{is: patch unpaired held, hold: {guard: sight}}]}
  the first candidate by name is taken:
    - *short
    - {put: {another: {like: spare}, zed: {like: spare}}}
    - {at: 1m, commands: [patch another proposed]}
  one spare goes to the first of two clusters:
    - *rivals
    - at: 1m
      findings: [east open NodeUnlabelled, {is: west open NoCandidate, message: [spare goes to clusters/east]}]
      commands: [{body: {metadata: {labels: {h/cluster: clusters-east}}}}]
    - {delete: [east], commands: [patch spare withdrawn, {body: {metadata: {labels: {h/cluster: clusters-west}}}}]}
  the namespace decides before the name:
    - {<<: *rivals, patch: {west-a: {labels: {h/cluster: alpha-zulu}}}}
    - {delete: [west], put: {zulu: {like: dedicated, namespace: alpha}}, findings: [east pending NoCandidate, zulu pending NodeUnlabelled]}
  two spares serve two clusters:
    - {<<: *rivals, settings: {mode: enforce}}
    - {put: {spare-2: {like: unpaired}}}
    - at: 2m
      writes: 2
      objects: {spare: {metadata: {labels: {h/cluster: clusters-east}}}, spare-2: {metadata: {labels: {h/cluster: clusters-west}}}}
  a spare that the first cluster cannot use goes to the second:
    - {<<: *rivals, patch: {east-a: {labels: {topology.kubernetes.io/zone: zone-b}}}}
    - findings: [east pending NoCandidate, west pending NodeUnlabelled]
  a third node is never labelled while one terminates:
    - *short
    - {put: {second: {metadata.deletionTimestamp: +0s}}}
    - {at: 5m, findings: [{is: east open NoCandidate, message: [second (terminating), spare]}], commands: []}
    - {delete: [second], commands: [patch spare proposed]}
  a terminating survivor is not paired with:
    - {<<: *short, patch: {survivor: {metadata.deletionTimestamp: +0s}}}
    - {at: 5m, findings: [{is: east open NoCandidate, message: [pair-1, spare]}], commands: []}
  with no node left the reservation names the pair:
    - {put: {east: {like: dedicated}, spare: ~, placeholder: ~}}
    - {at: 5m, findings: [{is: east open NoCandidate, message: [pair-1, spare]}], commands: []}
  with no node left the free pairs are named, whole ones first:
    - put:
        east: {like: dedicated}
        lone: {like: spare}
        new-a: {like: spare, labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-2, topology.kubernetes.io/zone: zone-a}}
        new-b: {like: spare, labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-2}}
        sick: {like: spare, conditions: {Ready: False}}
        taken: {like: spare, labels: {h/cluster: clusters-west}}
        promised: {like: spare, labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-3}}
        placeholder: {name: pair-3, data.clusterName: west}
    - at: 1m
      commands: []
      findings:
        - is: east open NoCandidate
          message: "it has no request-serving node; Ready and free: new-a and new-b (pair pair-2), lone (pair pair-1, not in two zones)"
    - {delete: [lone, new-a, new-b], findings: [{message: [no request-serving node is Ready and free]}]}
  a replacement in the lost node's pair is named, and not labelled:
    - put:
        east: {like: dedicated}
        survivor: ~
        second: {labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-2}}
        stranger: {like: spare, labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-3}}
      findings: []
    - {delete: [second], put: {spare: {labels: {osd-fleet-manager.openshift.io/paired-nodes: pair-2}}}}
    - at: 1m
      commands: []
      findings:
        - is: east open NoCandidate
          message: ["in the lost node's pair and not the survivor's: spare (pair pair-2)", "!stranger"]
          advice: [Do not label]
