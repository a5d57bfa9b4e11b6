# Outages from ConfigMaps and Secrets. support/outage.rs explains the keys of a step.
- name: an edit takes effect at a restart an hour later, and the changes in between are not the cause
  given: &env
    set: {ConfigMap settings: {data: {POOL: "10", LOG_LEVEL: info}}, ConfigMap other: {data: {POOL: "1"}}}
    container: {envFrom: [{configMapRef: {name: settings}}]}
  steps:
    - &break {set: {ConfigMap settings: {data: {POOL: "0"}}}}
    - {after: 1h, set: {ConfigMap other: {data: {POOL: "0"}}, Deployment web: {spec: {replicas: 2}}}}
    - set: {Deployment web: {spec: {template: {metadata: {annotations: {restartedAt: now}}}}}}
    - &crash {pod: CrashLoopBackOff}
  cause: ConfigMap settings POOL medium
  chain: takes variables from ConfigMap settings

- name: a message that quotes the key makes it certain, and outranks a later change of the image
  given: *env
  steps: [*break, {container: {image: "web:2"}}, {pod: CrashLoopBackOff, message: POOL must be positive}]
  cause: ConfigMap settings POOL high

- name: a pod that ran well with an edit clears it
  given: *env
  steps: [*break, {pod: ready}, {becomes: CrashLoopBackOff}]
  cause: null

- name: an edit that was put back is no cause, and nor is putting it back
  given: *env
  steps: [*break, {set: {ConfigMap settings: {data: {POOL: "10"}}}}, *crash]
  cause: null

- name: an attempt at a fix is no cause, even if the pods are restarted after it
  given: *env
  steps: [{becomes: CrashLoopBackOff}, *break, *crash]
  cause: null

- name: a process that never restarted has not read its new variables
  given: *env
  steps: [*break, {becomes: unready}]
  cause: null

- name: a container that restarts in its pod does read them
  given: *env
  steps: [*break, {becomes: CrashLoopBackOff}]
  cause: ConfigMap settings POOL low

- name: a log level does not crash a running container
  given: *env
  steps: [{set: {ConfigMap settings: {data: {LOG_LEVEL: debug}}}}, {becomes: CrashLoopBackOff}]
  cause: null

- name: a key that the pod does not take is no cause
  given: &one-key
    set: {Secret db: {data: {url: YQ==, other: YQ==}}}
    container: {env: [{name: URL, valueFrom: {secretKeyRef: {name: db, key: url}}}]}
  steps: [{set: {Secret db: {data: {other: Yg==}}}}, *crash]
  cause: null

- name: a key that it takes is
  given: *one-key
  steps: [{set: {Secret db: {data: {url: Yg==}}}}, *crash]
  cause: Secret db url medium

- name: of two edits, the crash speaks of the earlier one's key
  given: &two-sources
    set: {ConfigMap mail: {data: {SMTP_HOST: a}}, ConfigMap pages: {data: {SIZE: "1"}}, Secret db: {data: {pw: YQ==}}}
    container: {envFrom: [{configMapRef: {name: mail}}, {configMapRef: {name: pages}}, {secretRef: {name: db}}]}
  steps:
    - set: {ConfigMap mail: {data: {SMTP_HOST: b}}}
    - &resize {set: {ConfigMap pages: {data: {SIZE: "2"}}}}
    - {pod: CrashLoopBackOff, message: "smtp: no answer"}
  cause: ConfigMap mail SMTP_HOST medium

- name: a refused login points at the Secret
  given: *two-sources
  steps: [{set: {Secret db: {data: {pw: Yg==}}}}, *resize, {pod: CrashLoopBackOff, message: Authentication failed}]
  cause: Secret db pw medium

- name: a Secret comes back without the key
  given: *one-key
  steps:
    - delete: Secret db
    - set: {Secret db: {data: {other: YQ==}}}
    - {pod: CreateContainerConfigError, message: couldn't find key url in Secret shop/db}
  cause: Secret db url high

- name: the source of a projected volume is deleted
  given:
    set: {Secret tls: {data: {crt: YQ==}}}
    spec: {volumes: [{name: all, projected: {sources: [{secret: {name: tls}}]}}]}
  steps:
    - delete: Secret tls
    - {pod: ContainerCreating, event: [FailedMount, 'secret "tls" not found']}
  cause: Secret tls Deleted high
  chain: mounts Secret tls

- name: a deletion that the running pods have not noticed explains nothing yet
  given: *env
  steps: [{delete: ConfigMap settings}]
  cause: null
  chain: takes variables from ConfigMap settings

- name: a template begins to name a ConfigMap that never existed
  given: *env
  steps:
    - container: {envFrom: [{configMapRef: {name: setings}}]}
    - {pod: CreateContainerConfigError, message: configmap "setings" not found}
  cause: Deployment web name high

- name: a mounted file is reloaded by the running pod
  given:
    set: {ConfigMap site: {data: {conf: a}}}
    spec: {volumes: [{name: site, configMap: {name: site}}]}
  steps: [{set: {ConfigMap site: {data: {conf: b}}}}, {becomes: unready}]
  cause: ConfigMap site conf medium

- name: a removed key that was then set anew gets no patch that would overwrite it
  given: *env
  steps: [{set: {ConfigMap settings: {data: {POOL: null}}}}, *crash, *break]
  cause: ConfigMap settings POOL medium
  hasUndo: false
