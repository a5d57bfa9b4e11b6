{{- $config := deepCopy .Values.config }}
{{- if .Values.rules }}
{{- $_ := set $config "ruleFiles" (keys .Values.rules | sortAlpha) }}
{{- end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
data:
  driftlog.conf: {{ toYaml $config | quote }}
  {{- range $name, $text := .Values.rules }}
  {{ $name | quote }}: {{ $text | quote }}
  {{- end }}
