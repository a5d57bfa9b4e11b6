# Only history can see this: the object itself no longer says what it was.
name: scaled-to-zero
summary: a production Deployment was scaled to zero
subject: {apiVersion: apps/v1, kind: Deployment, selector: tier=production}
when: previous.spec.replicas > 0 && object.spec.replicas == 0
grace: 5m
severity: critical
reason: ScaledToZero
message: it was scaled from {{ previous.spec.replicas }} to 0
advice: "`driftlog history` names the writer. Approve the command if this was a mistake."
fix:
  summary: scale it back to {{ previous.spec.replicas }}
  needsApproval: true
  patch: "{'spec': {'replicas': previous.spec.replicas}}"
