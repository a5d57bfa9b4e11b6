{{- with .Values.web.ingress }}
{{- if .enabled }}
{{- $annotations := deepCopy (default dict .annotations) }}
{{- if include "driftlog.browserPortHasTls" $ }}
  {{- $annotations = merge $annotations (dict "nginx.ingress.kubernetes.io/backend-protocol" "HTTPS") }}
{{- end }}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ $.Release.Name }}
  namespace: {{ $.Release.Namespace }}
  labels: {{- include "driftlog.labels" $ | nindent 4 }}
  annotations: {{ toJson $annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  # Requests carry tokens, so the host has TLS even if that means the controller's default certificate.
  tls:
    - hosts: [{{ required "web.ingress needs a host" .host | quote }}]
      {{- with .tlsSecret }}
      secretName: {{ quote . }}
      {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend:
              service:
                name: {{ $.Release.Name }}-web
                port: {name: {{ include "driftlog.browserPort" $ }} }
{{- end }}
{{- end }}
