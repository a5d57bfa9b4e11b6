# docs/chart.md explains these values, and values.schema.json checks them.

image:
  # Where a release put the image, or where you pushed your own build of the Containerfile.
  repository: driftlog
  # The chart's appVersion if empty.
  tag: ""
  # Kubernetes' default if empty. Use Always if you push new builds under one tag.
  pullPolicy: ""
  pullSecrets: []

# The configuration file; see docs/configuration.md. A change reaches the daemon without a restart.
config:
  mode: observe
  retention:
    maxSize: 2Gi

# Your own rules: each key is a file name, and its value the rule's text.
rules: {}

rbac:
  # The output of `driftlog rbac` for your configuration, given with --set-file. Without it the chart has the roles for
  # the default rules, and for every API group that the cluster has at `helm install` or `helm upgrade`. It refuses a
  # configuration that needs others. The roles never allow Secrets.
  manifests: ""

# Each replica records into a volume of its own, and the one that holds the Lease sends the writes.
replicas: 1
lease:
  namespace: kube-system
  name: driftlog
# OrderedReady or Parallel. If empty, an installed StatefulSet keeps its policy, which Kubernetes does not let change,
# and a new one is Parallel. `helm template` cannot tell the two apart, and gives a single replica OrderedReady.
podManagementPolicy: ""

storage:
  size: 5Gi
  className: ""

# Who may see the history and give orders; see docs/access.md.
access:
  # Whether orders through `kubectl exec` need a token and RBAC too.
  authorizeOrders: true
  # Whether the cluster's view, edit and admin roles include the history.
  aggregateViewer: true
  # Subjects to bind in every namespace, such as {kind: Group, name: sre}.
  viewers: []
  approvers: []
  # Subjects that may reach the daemon through the API server, as `kubectl driftlog` does.
  serviceProxyUsers:
    - {kind: Group, name: "system:authenticated"}
  # Whether `kubectl driftlog` finds this release. Only one release of a cluster can be found.
  discovery: true

# The TLS port with the timeline, the API of the past and orders, and its Service RELEASE-web.
web:
  enabled: true
  # How far back the timeline reaches.
  history: 24h
  # Where people reach it, for links in notifications. If empty, it follows from the Route's or the Ingress's host.
  externalUrl: ""
  # A Secret with tls.crt and tls.key. If empty, OpenShift issues a certificate, and elsewhere the daemon makes one.
  tlsSecret: ""
  service:
    type: ClusterIP
    annotations: {}
  route:
    enabled: false
    host: ""
    annotations: {}
    # The authority of `tlsSecret`, in PEM.
    destinationCACertificate: ""
  ingress:
    enabled: false
    host: ""
    className: ""
    annotations: {}
    # The Secret with the certificate that browsers see.
    tlsSecret: ""

# A sidecar that signs browsers in. Without one, the page asks for a token.
signIn:
  # "openshift" or "oauth2-proxy".
  proxy: ""
  image: ""
  # A Secret with the keys client-secret and cookie-secret. For "openshift" the chart makes one if this is empty.
  secret: ""
  # For "openshift" it is the release's name if empty.
  clientId: ""
  # For "oauth2-proxy": the OpenID Connect issuer that the API server trusts.
  issuerUrl: ""
  args: []
  extraVolumeMounts: []
  resources:
    requests:
      cpu: 10m
      memory: 32Mi

alertmanager:
  # Whether to send findings to the Alertmanager of OpenShift's own monitoring. For another one, use `args`.
  openshift: false

networkPolicy:
  enabled: false
  # The peers that may reach the web ports, such as your ingress controller. If empty, anyone may.
  webFrom: []
  # The addresses from which the API server connects to pods. `webFrom` needs them.
  apiServerCIDRs: []
  # The peers that may reach the metrics. If empty, anyone may.
  metricsFrom: []
  # More ingress rules, such as one for the audit webhook.
  extraIngress: []
  # Egress rules. If empty, egress is not limited.
  egress: []

monitoring:
  # A ServiceMonitor and a PrometheusRule, which need the Prometheus operator.
  enabled: false
  labels: {}
  # A ConfigMap with files/dashboard.json, labelled for Grafana's sidecar.
  dashboard:
    enabled: false
    labels:
      grafana_dashboard: "1"

# More flags for `driftlog run`, such as --alertmanager, --archive and --cluster-name.
args: []
env: []
# For credentials: AWS_ACCESS_KEY_ID, DRIFTLOG_WEBHOOK and the like.
envFrom: []
extraVolumes: []
extraVolumeMounts: []
# Use "[::]" if pods have IPv6 addresses.
listenAddress: 0.0.0.0

serviceAccount:
  annotations: {}
podAnnotations: {}
podLabels: {}

# Measured with 50,000 Pods: 6% of a core at 136 writes a second, and peaks of 162 MiB in that hour and 170 MiB in a
# relist. For another cluster, request half the size of its objects' JSON plus 50 MiB, and at least 100 MiB.
resources:
  requests:
    cpu: 50m
    memory: 256Mi
priorityClassName: ""
nodeSelector: {}
tolerations: []
# Unless it has a podAntiAffinity, each replica needs a node of its own, and prefers a zone of its own.
affinity: {}
