{{- with .Values.networkPolicy }}
{{- if .enabled }}
{{- $replicas := dict "podSelector" (dict "matchLabels" (include "driftlog.labels" $ | fromYaml)) }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "driftlog.labels" $ | nindent 4 }}
spec:
  podSelector: {{ toJson $replicas.podSelector }}
  policyTypes: [Ingress{{ if .egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: 9464}]
      {{- with .metricsFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if $.Values.web.enabled }}
    - ports: [{port: 8443}{{ if $.Values.signIn.proxy }}, {port: 4180}{{ end }}]
      {{- with .webFrom }}
      from: {{ toJson . }}
      {{- end }}
    {{- if .webFrom }}
    # A standby passes requests on to the holder of the Lease, and `kubectl driftlog` comes through the API server.
    - ports: [{port: 8443}]
      from:
        - {{ toJson $replicas }}
        {{- range .apiServerCIDRs }}
        - ipBlock: {cidr: {{ quote . }} }
        {{- end }}
    {{- end }}
    {{- end }}
    {{- range .extraIngress }}
    - {{ toJson . }}
    {{- end }}
  {{- if .egress }}
  egress:
    - ports: [{port: 8443}]
      to: [{{ toJson $replicas }}]
    {{- range .egress }}
    - {{ toJson . }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
