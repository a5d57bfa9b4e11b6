{{- if include "driftlog.needsServiceCA" . }}
# OpenShift fills this with the authority that signs the certificates of Services.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-service-ca
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
  annotations:
    service.beta.openshift.io/inject-cabundle: "true"
{{- end }}
