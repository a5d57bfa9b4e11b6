# Health checks for operators whose status convention alone would misread. They have the format of the `health`
# setting. The first check that applies decides, and if none does, convention decides.

# cert-manager keeps Ready=True if it stops before it can renew.
Certificate.cert-manager.io:
  - when: object.?status.?notAfter.hasValue() && passed(timestamp(object.status.notAfter))
    status: failing
    reason: Expired
    message: the certificate expired at {{ object.status.notAfter }}
    since: object.status.notAfter
  - when: object.?status.?renewalTime.hasValue() && passed(timestamp(object.status.renewalTime) + duration('24h'))
    status: failing
    reason: RenewalOverdue
    message: "it was not renewed, and expires at {{ object.status.?notAfter.orValue('') }}"
    since: object.status.renewalTime

# Hive cannot reach a cluster that it has put to sleep, and reports that as a failure.
ClusterDeployment.hive.openshift.io:
  - when: object.?status.?powerState.orValue('') == 'Hibernating'
    status: suspended
    reason: Hibernating

# Gloo writes its state as a name or as a number: 0 is pending, 1 accepted, 2 rejected and 3 partly invalid. Newer
# versions have one status for each namespace that Gloo runs in.
"*.solo.io":
  - when: object.?status.?state.orValue(1) in [2, 3]
    status: failing
    reason: NotAccepted
    message: "{{ object.status.?reason.orValue('') }}"
  - when: object.?status.?statuses.orValue({}).exists(key, object.status.statuses[key].?state.orValue(1) in [2, 3])
    status: failing
    reason: NotAccepted
    message: "{{ object.status.statuses.map(key, object.status.statuses[key].?reason.orValue('')).join(' ') }}"
  - when: object.?status.?state.orValue(0) == 1
    status: healthy

# The AWS controllers report an error that they retry as ACK.Recoverable, and one that they do not as ACK.Terminal.
"*.services.k8s.aws":
  - when: >-
      object.?status.?conditions.orValue([]).exists(c,
        c.type in ['ACK.Terminal', 'ACK.Recoverable'] && c.status == 'True')
    status: failing
    reason: NotSynced
    message: >-
      {{ object.status.conditions.filter(c, c.type in ['ACK.Terminal', 'ACK.Recoverable'] && c.status == 'True')
        .map(c, c.type + ': ' + c.?message.orValue('')).join('; ') }}

# Istio's analysis writes its errors into the status of the configuration that has them.
"*.istio.io":
  - when: object.?status.?validationMessages.orValue([]).exists(m, m.?level.orValue('') in ['ERROR', 3])
    status: failing
    reason: AnalysisError
    message: >-
      {{ object.status.validationMessages.map(m, m.?type.?code.orValue('') + ' ' + m.?type.?name.orValue('')).join(', ') }}

# KEDA stays Ready while a scaler fails, if it has a fixed number of replicas to fall back on.
ScaledObject.keda.sh:
  - when: object.?status.?conditions.orValue([]).exists(c, c.type == 'Fallback' && c.status == 'True')
    status: failing
    reason: Fallback
    message: a scaler is failing, so the fallback's number of replicas is in use

# Longhorn says in `robustness` whether a volume has all its replicas.
Volume.longhorn.io:
  - when: object.?status.?robustness.orValue('') in ['degraded', 'faulted']
    status: failing
    reason: Robustness
    message: the volume is {{ object.status.robustness }}
  - when: object.?status.?robustness.orValue('') == 'healthy'
    status: healthy

# Longhorn always creates a backup target, and calls it unavailable until someone gives it an address.
BackupTarget.longhorn.io:
  - when: object.?spec.?backupTargetURL.orValue('') == ''
    status: suspended
    reason: NotConfigured

# Open Cluster Management reports a cluster that it cannot reach as Unknown, and not as False.
ManagedCluster.cluster.open-cluster-management.io:
  - when: >-
      object.?status.?conditions.orValue([]).exists(c,
        c.type == 'ManagedClusterConditionAvailable' && c.status == 'Unknown')
    status: failing
    reason: Unreachable
    message: "{{ object.status.conditions.filter(c, c.type == 'ManagedClusterConditionAvailable')[0].?message.orValue('') }}"

# The conditions of a PostgresCluster are about its backups. The database itself has only counts.
PostgresCluster.postgres-operator.crunchydata.com:
  - when: >-
      object.?status.?instances.orValue([]).exists(set, set.?replicas.orValue(0) > 0)
      && object.status.instances.all(set, set.?readyReplicas.orValue(0) == 0)
    status: failing
    reason: NoInstanceReady

# A collector has no conditions, and writes its count as text such as 1/2.
OpenTelemetryCollector.opentelemetry.io:
  - when: object.?status.?scale.?statusReplicas.orValue('').matches('^0/[1-9]')
    status: failing
    reason: NotReady
    message: "{{ object.status.scale.statusReplicas }} pods are ready"

# After a rollback, Flink runs the last stable spec and not the one that was asked for.
FlinkDeployment.flink.apache.org:
  - when: object.?status.?lifecycleState.orValue('') == 'ROLLED_BACK'
    status: failing
    reason: RolledBack
    message: "{{ object.status.?error.orValue('') }}"

# A running workflow may have failed steps that it is going to retry.
Workflow.argoproj.io:
  - when: object.?status.?phase.orValue('') == 'Running'
    status: progressing
    reason: Running

# OLM's Operator only repeats the conditions of other objects, which are judged themselves.
Operator.operators.coreos.com:
  - when: "true"
    status: unknown
