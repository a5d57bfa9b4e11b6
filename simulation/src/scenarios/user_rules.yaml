# The rules that the simulated people add, change and remove while the daemon runs.

# Two versions of one rule. They find the same fault, and fix it with different patches.
belowMinimum:
  - &first
    name: below-minimum
    subject: {apiVersion: apps/v1, kind: StatefulSet, namespace: shop}
    related:
      limits: {apiVersion: v1, kind: ConfigMap, labels: "{'app': object.metadata.name, 'role': 'limits'}"}
    variables:
      - {name: minimum, expression: "size(limits) > 0 ? int(limits[0].data.minimum) : 0"}
    when: object.spec.replicas < minimum
    message: it has {{ object.spec.replicas }} replicas
    fix: {summary: scale it to the minimum, patch: "{'spec': {'replicas': minimum}}"}
  - <<: *first
    fix: {summary: scale it past the minimum, patch: "{'spec': {'replicas': minimum + 1}}"}

# This one needs the previous version of its subject, and competes with the first for the same field.
scaledToZero:
  name: scaled-to-zero
  subject: {apiVersion: apps/v1, kind: StatefulSet, namespace: shop}
  when: previous.spec.replicas > 0 && object.spec.replicas == 0
  message: it was scaled to 0
  fix: {summary: scale it back, needsApproval: true, patch: "{'spec': {'replicas': previous.spec.replicas}}"}

# This one only reports. It needs the same kind in another namespace, so adding it starts a second watch of the kind.
idleCache:
  name: idle-cache
  subject: {apiVersion: apps/v1, kind: StatefulSet, namespace: caches}
  when: object.spec.replicas == 0
  message: it has no replicas
