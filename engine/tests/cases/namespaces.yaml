# The `namespaces` setting. A kind whose watch is `unknown` here was never listed outside those namespaces.
shared:
  - &early {put: {east: {like: available}, etcd: ~, scheduler: ~}}

cases:
  without the setting a rule judges by whatever it has seen:
    - {<<: *early, sight: {ControlPlaneComponent: unknown}}
    - {at: 1m, findings: [east open AvailableBeforeRollout], commands: [patch east proposed]}
  what a rule reads outside the namespaces gives no finding and no write:
    - {<<: *early, sight: {ControlPlaneComponent: unknown}, settings: {namespaces: [clusters]}}
    - {at: 1m, findings: [], commands: []}
  what it reads inside them counts:
    - {<<: *early, sight: {ControlPlaneComponent: unknown}, settings: {namespaces: [clusters, clusters-east]}}
    - {at: 1m, findings: [east open AvailableBeforeRollout], commands: [patch east proposed]}
