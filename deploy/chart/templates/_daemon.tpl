{{- define "driftlog.daemonContainer" -}}
{{- $hasReplicas := include "driftlog.hasReplicas" . }}
{{- $hasTlsSecret := include "driftlog.tlsSecret" . }}
{{- $lease := printf "%s/%s" .Values.lease.namespace .Values.lease.name -}}
name: driftlog
image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
{{- with .Values.image.pullPolicy }}
imagePullPolicy: {{ . }}
{{- end }}
args:
  - run
  - --config=/etc/driftlog/driftlog.conf
  - --last-good-config=/var/lib/driftlog/last-good-config.json
  - --listen={{ .Values.listenAddress }}:9464
  {{- /* The default is left out, because a flag cannot be repeated and `args` may have this one. */}}
  {{- if ne $lease "kube-system/driftlog" }}
  - --lease={{ $lease }}
  {{- end }}
  {{- if .Values.access.authorizeOrders }}
  - --authorize-orders
  {{- end }}
  {{- if .Values.web.enabled }}
  - --serve={{ .Values.listenAddress }}:8443
  - --serve-history={{ .Values.web.history }}
  {{- with include "driftlog.externalUrl" . }}
  - --external-url={{ . }}
  {{- end }}
  {{- end }}
  {{- if $hasTlsSecret }}
  - --serve-cert=/etc/tls/tls.crt
  - --serve-key=/etc/tls/tls.key
  {{- end }}
  {{- if $hasReplicas }}
  - --replica
  - --advertise-address=$(POD_IP)
  {{- end }}
  {{- if .Values.alertmanager.openshift }}
  - --alertmanager=https://alertmanager-main.openshift-monitoring.svc:9094
  - --alertmanager-token-file=/var/run/secrets/kubernetes.io/serviceaccount/token
  {{- end }}
  {{- range .Values.args }}
  - {{ quote . }}
  {{- end }}
env:
  - {name: DRIFTLOG_STORE, value: /var/lib/driftlog/store}
  {{- if $hasReplicas }}
  - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP} } }
  {{- end }}
  {{- if .Values.alertmanager.openshift }}
  - {name: SSL_CERT_FILE, value: /etc/service-ca/service-ca.crt}
  {{- end }}
  {{- range .Values.env }}
  - {{ toJson . }}
  {{- end }}
envFrom: {{ toJson .Values.envFrom }}
ports:
  - {name: metrics, containerPort: 9464}
  {{- if .Values.web.enabled }}
  - {name: https, containerPort: 8443}
  {{- end }}
livenessProbe:
  httpGet: {path: /healthz, port: metrics}
  timeoutSeconds: 5
  failureThreshold: 12
readinessProbe:
  httpGet: {path: /readyz, port: metrics}
  timeoutSeconds: 5
resources: {{ toJson .Values.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: store, mountPath: /var/lib/driftlog}
  - {name: config, mountPath: /etc/driftlog, readOnly: true}
  - {name: scratch, mountPath: /tmp}
  {{- if $hasTlsSecret }}
  - {name: web-tls, mountPath: /etc/tls, readOnly: true}
  {{- end }}
  {{- if .Values.alertmanager.openshift }}
  - {name: service-ca, mountPath: /etc/service-ca, readOnly: true}
  {{- end }}
  {{- range .Values.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
