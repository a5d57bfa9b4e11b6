{{- define "driftlog.labels" -}}
app.kubernetes.io/name: driftlog
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}
