# The detection and the first remedy of the built-in mirror-overrides rule. Turn that one off if you enforce this.
name: stale-mirrors
summary: a hosted control plane does not follow the cluster's mirror policies
subject: {apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster}
related:
  mirrorSets: {apiVersion: config.openshift.io/v1, kind: ImageDigestMirrorSet, all: true}
  policies: {apiVersion: operator.openshift.io/v1alpha1, kind: ImageContentSourcePolicy, all: true}
  operator:
    apiVersion: apps/v1
    kind: Deployment
    namespace: object.metadata.namespace + '-' + object.metadata.name.replace('.', '-')
    name: "'control-plane-operator'"
variables:
  - name: entries
    expression: >
      mirrorSets.map(set, set.?spec.?imageDigestMirrors.orValue([])).flatten()
      + policies.map(policy, policy.?spec.?repositoryDigestMirrors.orValue([])).flatten()
  # Each pair is `source=mirror`. They are sorted by source and then by mirror, so that their hash is stable.
  - name: wanted
    expression: >
      entries.map(entry, entry.?mirrors.orValue([]).map(mirror, entry.source.trim() + '=' + mirror.trim())).flatten()
      .filter(pair, !pair.startsWith('=') && !pair.endsWith('='))
      .distinct().sortBy(pair, pair.replace('=', ' '))
  # It has no value if the Deployment or the variable is missing, which is not the same as an empty list of mirrors.
  - name: overrides
    expression: >
      operator.?spec.?template.?spec.?containers.orValue([])
      .filter(container, container.name == 'control-plane-operator').first().?env.orValue([])
      .filter(variable, variable.name == 'OPENSHIFT_IMG_OVERRIDES' && !has(variable.valueFrom)).last()
      .optMap(variable, variable.?value.orValue(''))
  - name: actual
    expression: overrides.orValue('').split(',').map(pair, pair.trim()).filter(pair, pair.matches('.=.'))
  - name: missing
    expression: wanted.filter(pair, !(pair in actual))
  - name: surplus
    expression: actual.filter(pair, !(pair in wanted)).distinct()
  # In a disconnected cluster, an operator without the mirrors cannot read the release image and creates no Deployment.
  - name: lookupFailed
    expression: >
      object.?status.?conditions.orValue([]).exists(c,
      c.type in ['ValidReleaseImage', 'ReconciliationSucceeded'] && c.status == 'False' && c.?message.orValue('').matches(
      'failed to (lookup release image|determine if release image multi-arch|look up image metadata)'))
  - name: repository
    expression: object.spec.release.image.split('@')[0]
  - name: releaseMirrors
    expression: >
      wanted.map(pair, pair.split('=', 2))
      .filter(pair, (repository + '/').startsWith(pair[0] + '/') || repository.startsWith(pair[0] + ':'))
      .map(pair, pair[1])
when: >
  overrides.hasValue() ? !sets.equivalent(wanted, actual) : operator == null && lookupFailed && size(releaseMirrors) > 0
grace: 2m
reason: "{{ operator == null ? 'ReleaseUnreachable' : 'OverridesStale' }}"
message: >
  {{ operator == null
  ? 'the operator cannot look up the release image although it is mirrored at ' + releaseMirrors.join(', ')
  : 'OPENSHIFT_IMG_OVERRIDES lacks %s and still has %s'.format([missing, surplus]) }}
advice: If a reconcile does not help, restart the HyperShift operator.
fix:
  summary: annotate it to trigger a reconcile
  patch: "{'metadata': {'annotations': {'driftlog/mirrors': hash(wanted.join(','))}}}"
