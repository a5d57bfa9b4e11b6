{{- with .Values.monitoring.dashboard }}
{{- if .enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $.Release.Name }}-dashboard
  namespace: {{ $.Release.Namespace }}
  labels: {{ merge (include "driftlog.labels" $ | fromYaml) (default dict .labels) | toJson }}
data:
  driftlog.json: {{ $.Files.Get "files/dashboard.json" | quote }}
{{- end }}
{{- end }}
