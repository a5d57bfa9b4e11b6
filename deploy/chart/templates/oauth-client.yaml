{{- /* A ServiceAccount can be an OAuth client too, but its tokens lack the scope that the daemon's reviews need. */}}
{{- if and (eq .Values.signIn.proxy "openshift") (not .Values.signIn.secret) }}
{{- $name := include "driftlog.signInSecret" . }}
{{- $installed := (lookup "v1" "Secret" .Release.Namespace $name).data | default dict }}
{{- $clientSecret := get $installed "client-secret" | b64dec | default (randAlphaNum 48) }}
{{- $cookieSecret := get $installed "cookie-secret" | b64dec | default (randAlphaNum 32) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
data:
  client-secret: {{ b64enc $clientSecret | quote }}
  cookie-secret: {{ b64enc $cookieSecret | quote }}
---
apiVersion: oauth.openshift.io/v1
kind: OAuthClient
metadata:
  name: {{ .Values.signIn.clientId | default .Release.Name | quote }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
secret: {{ quote $clientSecret }}
grantMethod: prompt
redirectURIs: [{{ include "driftlog.redirectUrl" . | quote }}]
{{- end }}
