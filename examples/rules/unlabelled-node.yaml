# The detection and the remedy of the built-in request-serving-nodes rule. Turn that one off if you enforce this.
name: unlabelled-node
summary: a hosted cluster has fewer than its two dedicated nodes
subject: {apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster}
related:
  own:
    apiVersion: v1
    kind: Node
    labels: >
      {'hypershift.openshift.io/request-serving-component': 'true',
      'hypershift.openshift.io/cluster': object.metadata.namespace + '-' + object.metadata.name}
  # The nodes of the surviving node's pair. Older versions of HyperShift have no pairs, and then it is all of them.
  pool:
    apiVersion: v1
    kind: Node
    labels: >
      {'hypershift.openshift.io/request-serving-component': 'true',
      ?'osd-fleet-manager.openshift.io/paired-nodes':
      own.first().metadata.labels[?'osd-fleet-manager.openshift.io/paired-nodes']}
  # The ConfigMap with which HyperShift reserves that pair for a cluster.
  reservation:
    apiVersion: v1
    kind: ConfigMap
    namespace: "'hypershift-request-serving-node-placeholders'"
    name: own.first().metadata.labels[?'osd-fleet-manager.openshift.io/paired-nodes'].orValue('')
variables:
  - {name: clusterLabel, expression: "'hypershift.openshift.io/cluster'"}
  - {name: pairLabel, expression: "'osd-fleet-manager.openshift.io/paired-nodes'"}
  - {name: zoneLabel, expression: "'topology.kubernetes.io/zone'"}
  - {name: cluster, expression: "object.metadata.namespace + '-' + object.metadata.name"}
  - {name: annotations, expression: "object.metadata.?annotations.orValue({})"}
  - {name: wantedSize, expression: "object.metadata.?labels[?'hypershift.openshift.io/hosted-cluster-size']"}
  - name: working
    expression: own.filter(node, !has(node.metadata.deletionTimestamp))
  - name: holder
    expression: reservation.?data.?clusterNamespace.orValue('') + '/' + reservation.?data.?clusterName.orValue('')
  # No node may go to two clusters. So this one leaves a node to any cluster that comes first by name, has only one
  # node, and has it in another zone. The built-in rule also checks that the other cluster can really take the node.
  - name: owners
    expression: pool.map(node, node.metadata.labels[?clusterLabel].orValue(''))
  - name: rivalZones
    expression: >
      owners.transformList(index, owner,
      owner != '' && owner < cluster && owners.indexOf(owner) == owners.lastIndexOf(owner),
      pool[index].metadata.labels[?zoneLabel].orValue(''))
  - name: candidates
    expression: >
      size(own) != 1 || size(working) != 1 || !(holder in ['/', object.metadata.namespace + '/' + object.metadata.name])
      ? []
      : pool.filter(node,
      !(clusterLabel in node.metadata.labels)
      && !has(node.metadata.deletionTimestamp)
      && !node.?spec.?unschedulable.orValue(false)
      && node.?status.?conditions.orValue([]).exists(c, c.type == 'Ready' && c.status == 'True')
      && node.metadata.labels[?pairLabel] == own[0].metadata.labels[?pairLabel]
      && zoneLabel in node.metadata.labels && zoneLabel in own[0].metadata.labels
      && node.metadata.labels[zoneLabel] != own[0].metadata.labels[zoneLabel]
      && rivalZones.all(zone, zone == node.metadata.labels[zoneLabel])
      && (!wantedSize.hasValue() || node.metadata.labels[?'hypershift.openshift.io/cluster-size'] == wantedSize))
when: >
  annotations[?'hypershift.openshift.io/topology'].orValue('') == 'dedicated-request-serving-components'
  && annotations[?'hypershift.openshift.io/cluster-scheduled'].orValue('') == 'true'
  && size(working) < 2
grace: 1m
severity: critical
reason: "{{ size(candidates) > 0 ? 'NodeUnlabelled' : 'NoCandidate' }}"
message: >
  it has {{ size(working) }} of its two request-serving nodes, and
  {{ candidates.first().metadata.name.orValue('no node') }} could join
advice: It needs two Ready nodes of one pair in two zones. Never label a node of another pair.
fix:
  summary: label and taint {{ target.metadata.name }}
  target: pool
  pick: candidates.first().orValue(null)
  # HyperShift deletes a node that has only some of the labels, so they all go in one patch.
  patch: >
    {'metadata': {'labels': {
    clusterLabel: cluster,
    'hypershift.openshift.io/cluster-name': object.metadata.name,
    'hypershift.openshift.io/cluster-namespace': object.metadata.namespace}},
    'spec': {'taints':
    target.?spec.?taints.orValue([]).filter(taint, taint.key != clusterLabel || taint.effect != 'NoSchedule')
    + [{'key': clusterLabel, 'value': cluster, 'effect': 'NoSchedule'}]}}
