# Uses every value that needs nothing from OpenShift, except the ServiceMonitor.
replicas: 2
config:
  mode: enforce
  rules:
    hot-loop: {mode: off}
    storage-endpoint: {grace: 5m}
  retention: {maxSize: 8Mi}
lease: {namespace: driftlog, name: writer}
access:
  viewers: [{kind: Group, name: support}]
  approvers: [{kind: User, name: oncall}]
web:
  history: 6h
  tlsSecret: web-certificate
  ingress: {enabled: true, host: driftlog.example.com, className: public, tlsSecret: public-certificate}
signIn:
  proxy: oauth2-proxy
  image: oauth2-proxy
  secret: issuer-client
  clientId: kubernetes
  issuerUrl: https://issuer.example.com
networkPolicy:
  enabled: true
  webFrom: [{namespaceSelector: {matchLabels: {role: ingress}}}]
  apiServerCIDRs: [192.0.2.0/24]
  metricsFrom: [{namespaceSelector: {matchLabels: {role: monitoring}}}]
  extraIngress: [{ports: [{port: 9443}]}]
  egress: [{ports: [{port: 6443}]}]
monitoring:
  dashboard: {enabled: true}
serviceAccount:
  annotations: {example.com/role: archive}
podAnnotations: {example.com/backup: store}
podLabels: {team: platform}
env: [{name: AWS_REGION, value: eu-west-3}]
extraVolumes: [{name: authority, configMap: {name: authority}}]
extraVolumeMounts: [{name: authority, mountPath: /etc/authority}]
priorityClassName: system-cluster-critical
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: infra, operator: Exists}]}]
