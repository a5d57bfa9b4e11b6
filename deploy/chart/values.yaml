image:
  # No image is published: build the Containerfile, and name where you pushed it.
  repository: driftlog
  # The chart's appVersion if empty.
  tag: ""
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

storage:
  size: 5Gi
  className: ""

# More flags for `driftlog run`, such as --alertmanager, --archive and --cluster-name.
args: []
# For credentials: AWS_ACCESS_KEY_ID, DRIFTLOG_WEBHOOK and the like.
envFrom: []

# It needs the Prometheus operator.
monitoring:
  enabled: false
  labels: {}

resources:
  requests:
    cpu: 50m
    memory: 256Mi
nodeSelector: {}
tolerations: []
