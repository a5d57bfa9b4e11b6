{{- with .Values.web.route }}
{{- if .enabled }}
apiVersion: route.openshift.io/v1
kind: Route
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "driftlog.labels" $ | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .host }}
  host: {{ quote . }}
  {{- end }}
  to: {kind: Service, name: {{ $.Release.Name }}-web}
  port: {targetPort: {{ include "driftlog.browserPort" $ }} }
  tls:
    termination: reencrypt
    insecureEdgeTerminationPolicy: Redirect
    {{- with .destinationCACertificate }}
    destinationCACertificate: {{ quote . }}
    {{- end }}
{{- end }}
{{- end }}
