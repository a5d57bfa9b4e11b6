apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
spec:
  clusterIP: None
  # A daemon whose store has failed is not ready, and is the one to scrape.
  publishNotReadyAddresses: true
  selector: {{- include "driftlog.labels" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9464}
{{- if .Values.web.enabled }}
{{- $annotations := deepCopy (default dict .Values.web.service.annotations) }}
{{- if and (include "driftlog.isOpenShift" .) (not .Values.web.tlsSecret) }}
  {{- $_ := set $annotations "service.beta.openshift.io/serving-cert-secret-name" (include "driftlog.tlsSecret" .) }}
{{- end }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-web
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
  annotations: {{ toJson $annotations }}
spec:
  type: {{ .Values.web.service.type }}
  # A standby passes requests on to the holder of the Lease, so any replica will do.
  selector: {{- include "driftlog.labels" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: https, appProtocol: https}
    {{- if .Values.signIn.proxy }}
    - name: sign-in
      port: 4180
      targetPort: sign-in
      appProtocol: {{ if include "driftlog.browserPortHasTls" . }}https{{ else }}http{{ end }}
    {{- end }}
{{- end }}
