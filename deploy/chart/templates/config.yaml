apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
data:
  driftlog.conf: {{ include "driftlog.config" . | quote }}
  {{- range $name, $text := .Values.rules }}
  {{ $name | quote }}: {{ $text | quote }}
  {{- end }}
