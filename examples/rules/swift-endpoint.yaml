# The Swift correction of the built-in storage-endpoint rule. Turn that one off if you enforce this.
name: swift-endpoint
summary: the image registry's status keeps an old Swift endpoint
subject: {apiVersion: imageregistry.operator.openshift.io/v1, kind: Config, name: cluster}
variables:
  - name: wanted
    expression: object.?spec.?storage.?swift.orValue({})
  - name: reported
    expression: object.?status.?storage.?swift.orValue({})
  - name: differing
    expression: wanted.filter(field, wanted[field] != '' && wanted[field] != reported[?field].orValue(''))
  - name: conditions
    expression: object.?status.?conditions.orValue([])
  - name: works
    expression: >
      object.status.?observedGeneration.orValue(0) >= object.metadata.?generation.orValue(0)
      && conditions.exists(c, c.type == 'StorageExists' && c.status == 'True')
      && !conditions.exists(c, c.type == 'Progressing' && c.?reason.orValue('') == 'Error')
when: >
  object.?spec.?managementState.orValue('') == 'Managed' && size(reported) > 0 && size(differing) > 0
grace: 2m
reason: StatusStale
message: status.storage.swift differs from the spec in {{ differing.join(', ') }}
advice: Check the StorageExists condition. If the container or the tenant differs, find out which holds the images.
fix:
  summary: copy Swift's endpoint to status
  when: works && differing.all(field, field in ['authURL', 'authVersion'])
  subresource: status
  patch: >
    {'status': {'storage': {'swift': {?'authURL': wanted.?authURL, ?'authVersion': wanted.?authVersion}}}}
