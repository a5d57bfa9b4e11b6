{{- /*
Refuses values that do not go together, and renders nothing. Helm renders the templates from the last name to the first,
so these messages come before any error that the same values would cause in another file.
*/}}
{{- if not (hasKey .Values "web") }}
  {{- fail "--reuse-values leaves out the defaults of this chart's newer values: use --reset-then-reuse-values" }}
{{- end }}
{{- $web := .Values.web }}
{{- $proxy := .Values.signIn.proxy }}
{{- $hasReplicas := include "driftlog.hasReplicas" . }}

{{- if and (not $web.enabled) (or $web.route.enabled $web.ingress.enabled $proxy $hasReplicas) }}
  {{- fail "a Route, an Ingress, signIn and several replicas each need web.enabled" }}
{{- end }}
{{- if and $web.route.enabled (not (include "driftlog.tlsSecret" .)) }}
  {{- fail "a Route needs web.tlsSecret, or OpenShift: pass `helm template` --api-versions security.openshift.io/v1" }}
{{- end }}
{{- if and (eq $proxy "openshift") (or $web.tlsSecret (not (include "driftlog.isOpenShift" .))) }}
  {{- fail "signIn.proxy=openshift needs the certificate that OpenShift issues, and so OpenShift and no web.tlsSecret" }}
{{- end }}
{{- if and (eq $proxy "oauth2-proxy") (not .Values.signIn.secret) }}
  {{- fail "oauth2-proxy needs signIn.secret" }}
{{- end }}

{{- with .Values.networkPolicy }}
  {{- if and .enabled .webFrom (not .apiServerCIDRs) $web.enabled }}
    {{- fail "networkPolicy.webFrom needs networkPolicy.apiServerCIDRs, because `kubectl driftlog` comes through the API server" }}
  {{- end }}
{{- end }}

{{- $namesLease := or $hasReplicas (ne (printf "%s/%s" .Values.lease.namespace .Values.lease.name) "kube-system/driftlog") }}
{{- range .Values.args }}
  {{- if and $namesLease (regexMatch "^--lease(=|$)" (toString .)) }}
    {{- fail "take --lease out of args, and set lease.namespace and lease.name, from which the chart makes the Role" }}
  {{- end }}
  {{- if and $.Values.alertmanager.openshift (regexMatch "^--alertmanager" (toString .)) }}
    {{- fail "with alertmanager.openshift, an Alertmanager in args would be sent the daemon's own token: use one or the other" }}
  {{- end }}
{{- end }}
{{- range .Values.env }}
  {{- if and $.Values.alertmanager.openshift (eq .name "SSL_CERT_FILE") }}
    {{- fail "alertmanager.openshift sets SSL_CERT_FILE: mount your own authority as a file in /etc/ssl/certs instead" }}
  {{- end }}
{{- end }}
