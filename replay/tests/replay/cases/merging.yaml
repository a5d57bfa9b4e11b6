# Merging several sources into one history.

- name: two must-gathers give changes, and deletes within what the later one covers
  files:
    new/timestamp: 2026-03-02 21:00:00 +0000 UTC
    new/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    new/namespaces/shop/core/pods.yaml: "[<Pod shop/changed 7>, <Pod shop/new 8>, <Pod shop/replaced 9 uid=b>]"
    old/timestamp: 2026-03-02 09:00:00 +0000 UTC
    old/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    old/cluster-scoped-resources/core/nodes/n2.yaml: <Node n2 2>
    old/namespaces/shop/core/pods.yaml: "[<Pod shop/changed 3>, <Pod shop/gone 4>, <Pod shop/replaced 5>]"
    old/namespaces/bank/core/pods.yaml: "[<Pod bank/unseen 6>]"
  events:
    - 09:00 Added Node n1 1
    - 09:00 Added Node n2 2
    - 09:00 Added Pod bank/unseen 6
    - 09:00 Added Pod shop/changed 3
    - 09:00 Added Pod shop/gone 4
    - 09:00 Added Pod shop/replaced 5
    - 21:00 Vanished Node n2 2
    - 21:00 Vanished Pod shop/gone 4
    - 21:00 Modified Pod shop/changed 7
    - 21:00 Added Pod shop/new 8
    - 21:00 Vanished Pod shop/replaced 5
    - 21:00 Added Pod shop/replaced 9

- name: an object whose file is broken or empty does not count as deleted
  files:
    a/timestamp: 2026-03-02 09:00:00 +0000 UTC
    a/cluster-scoped-resources/core/nodes.yaml: "[<Node n1 1>, <Node n2 2>]"
    b/timestamp: 2026-03-02 21:00:00 +0000 UTC
    b/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    b/cluster-scoped-resources/core/nodes/n2.yaml: ""
  events: [09:00 Added Node n1 1, 09:00 Added Node n2 2]
  problems: ["b/cluster-scoped-resources/core/nodes/n2.yaml: it is empty"]

- name: an object that --include leaves out does not count as deleted
  include: n1.yaml
  files:
    a/cluster-scoped-resources/core/nodes/n1.yaml: <Node n1 1>
    a/cluster-scoped-resources/core/nodes/n2.yaml: <Node n2 2>
  events: [08:00 Added Node n1 1]
  covers: []
  skipped: {files outside of --include: 1}

- name: an object that is newer than a list is not deleted by it
  files:
    mg/timestamp: 2026-03-02 09:05:00 +0000 UTC
    mg/namespaces/shop/core/pods.yaml: '{"kind": "PodList", "metadata": {"resourceVersion": "5"}, "items": [<Pod shop/a 1>]}'
    watch: |
      <09:00 ADDED Pod shop/a 1>
      <09:03 DELETED Pod shop/a 6>
      <09:04 ADDED Pod shop/b 7>
  events: [09:00 Added Pod shop/a 1, 09:03 Deleted Pod shop/a 6, 09:04 Added Pod shop/b 7]

- name: loose files of different objects are one snapshot
  files: {get-nodes: "[<Node n1 1>]", get-pods: "[<Pod shop/web 2 at=09:00>]"}
  events: [09:00 Added Node n1 1, 09:00 Added Pod shop/web 2]
  parts: [get-* | kubectl output | 2 | 09:00 from the latest timestamp in the objects]

- name: a list that comes again in one file is later, although its newest object has gone
  files:
    loop: |
      [<Pod shop/a 1>, <Pod shop/b 2 at=09:00>]
      [<Pod shop/a 1>]
  events: [09:00 Added Pod shop/a 1, 09:00 Added Pod shop/b 2, 09:00:01 Vanished Pod shop/b 2]

- name: versions put two files in order where their timestamps mislead
  files:
    after: "[<Pod shop/a 3>]"
    before: "[<Pod shop/a 1>, <Pod shop/b 2 at=09:00>]"
  events:
    - 09:00 Added Pod shop/a 1
    - 09:00 Added Pod shop/b 2
    - 09:00:01 Vanished Pod shop/b 2
    - 09:00:01 Modified Pod shop/a 3

- name: overlapping watches give each event once
  files:
    a: |
      <09:00 ADDED Pod shop/web 1>
      <09:01 MODIFIED Pod shop/web 2>
      <09:02 DELETED Pod shop/web 3>
    b: |
      <09:01:01 ADDED Pod shop/web 2>
      <09:02:01 DELETED Pod shop/web 3>
      <09:03 ADDED Pod shop/web 4 uid=b>
  events:
    - 09:00 Added Pod shop/web 1
    - 09:01 Modified Pod shop/web 2
    - 09:02 Deleted Pod shop/web 3
    - 09:03 Added Pod shop/web 4

- name: clusters differ by the uid of a permanent object
  files: {a: <Namespace kube-system 1 uid=one>, b: <09:00 ADDED Namespace kube-system 1 uid=two>}
  error: >-
    b and a are from different clusters: Namespace kube-system has uid two in one and one in the other.
    Read one at a time, or pass --same-cluster to merge them

- name: clusters differ if they have no node in common
  files: &nodes {a: "[<Node n1 1>]", b: "[<Node n2 2>]"}
  error: >-
    a and b are from different clusters: they have no node in common.
    Read one at a time, or pass --same-cluster to merge them

- name: the flag --same-cluster merges captures that seem to differ
  files: *nodes
  sameCluster: true
  events: [08:00 Added Node n1 1, 08:00 Added Node n2 2]

- name: a shared permanent object proves one cluster even if all nodes were replaced
  files:
    a: "[<Namespace default 1>, <Node n1 2>]"
    b: "[<Namespace default 1>, <Node n2 3 at=09:00>]"
  events: [08:00 Added Namespace default 1, 08:00 Added Node n1 2, 09:00 Vanished Node n1 2, 09:00 Added Node n2 3]
