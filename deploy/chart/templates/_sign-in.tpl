{{- define "driftlog.signInSecret" -}}
{{- .Values.signIn.secret | default (print .Release.Name "-sign-in") }}
{{- end }}

{{- define "driftlog.redirectUrl" -}}
{{- include "driftlog.externalUrl" . | required "signIn needs web.externalUrl, or the host of a Route or an Ingress" }}/oauth/callback
{{- end }}

{{- /* The sidecar. It only gets a browser its token, and the daemon then asks the cluster what that token may do. */}}
{{- define "driftlog.signInContainer" -}}
{{- $signIn := .Values.signIn }}
{{- $address := print .Values.listenAddress ":4180" }}
{{- $hasTls := include "driftlog.browserPortHasTls" . -}}
name: sign-in
image: {{ required "signIn needs an image" $signIn.image | quote }}
args:
  - --proxy-prefix=/oauth
  - --redirect-url={{ include "driftlog.redirectUrl" . }}
  - --client-secret-file=/etc/sign-in/client-secret
  - --cookie-samesite=lax
  - --email-domain=*
  - --skip-provider-button
  - --pass-basic-auth=false
  {{- if $hasTls }}
  - --http-address=
  - --https-address={{ $address }}
  {{- else }}
  - --http-address={{ $address }}
  {{- end }}
  {{- if eq $signIn.proxy "openshift" }}
  - --provider=openshift
  - --client-id={{ $signIn.clientId | default .Release.Name }}
  - --scope=user:full
  - --pass-access-token
  # OpenShift's tokens last a day by default, and this proxy cannot renew them.
  - --cookie-expire=23h
  - --tls-cert=/etc/tls/tls.crt
  - --tls-key=/etc/tls/tls.key
  # This proxy checks the daemon's certificate, which names only the Service.
  - --upstream=https://{{ .Release.Name }}-web.{{ .Release.Namespace }}.svc
  - --upstream-ca=/etc/service-ca/service-ca.crt
  {{- else }}
  - --provider=oidc
  - --oidc-issuer-url={{ required "oauth2-proxy needs signIn.issuerUrl" $signIn.issuerUrl }}
  - --client-id={{ required "oauth2-proxy needs signIn.clientId" $signIn.clientId }}
  - --code-challenge-method=S256
  - --pass-authorization-header
  # An ID token may last only minutes, and the daemon refuses one that has expired.
  - --cookie-refresh=4m
  {{- if $hasTls }}
  - --tls-cert-file=/etc/tls/tls.crt
  - --tls-key-file=/etc/tls/tls.key
  {{- end }}
  # This connection never leaves the pod.
  - --upstream=https://127.0.0.1:8443
  - --ssl-upstream-insecure-skip-verify
  {{- end }}
  {{- range $signIn.args }}
  - {{ quote . }}
  {{- end }}
env:
  # Both proxies read this variable.
  - name: OAUTH2_PROXY_COOKIE_SECRET
    valueFrom: {secretKeyRef: {name: {{ include "driftlog.signInSecret" . | quote }}, key: cookie-secret} }
ports:
  - {name: sign-in, containerPort: 4180}
resources: {{ toJson $signIn.resources }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
volumeMounts:
  - {name: sign-in, mountPath: /etc/sign-in, readOnly: true}
  {{- if $hasTls }}
  - {name: web-tls, mountPath: /etc/tls, readOnly: true}
  {{- end }}
  {{- if eq $signIn.proxy "openshift" }}
  - {name: service-ca, mountPath: /etc/service-ca, readOnly: true}
  {{- end }}
  {{- range $signIn.extraVolumeMounts }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
