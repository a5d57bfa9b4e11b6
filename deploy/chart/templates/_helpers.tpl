{{- /* A helper that answers a question renders "true", or nothing. */}}

{{- define "driftlog.labels" -}}
app.kubernetes.io/name: driftlog
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- define "driftlog.isOpenShift" -}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}true{{ end }}
{{- end }}

{{- define "driftlog.hasReplicas" -}}
{{- if gt (int .Values.replicas) 1 }}true{{ end }}
{{- end }}

{{- /* The name of the Secret with the web port's certificate, or nothing if the daemon makes its own. */}}
{{- define "driftlog.tlsSecret" -}}
{{- if not .Values.web.enabled }}
{{- else if .Values.web.tlsSecret }}{{ .Values.web.tlsSecret }}
{{- else if include "driftlog.isOpenShift" . }}{{ .Release.Name }}-web-tls
{{- end }}
{{- end }}

{{- define "driftlog.needsServiceCA" -}}
{{- if or .Values.alertmanager.openshift (eq .Values.signIn.proxy "openshift") }}true{{ end }}
{{- end }}

{{- /* Where people reach the web port, with no slash at the end, or nothing if that is not known. */}}
{{- define "driftlog.externalUrl" -}}
{{- with .Values.web }}
  {{- if .externalUrl }}{{ trimSuffix "/" .externalUrl }}
  {{- else if and .route.enabled .route.host }}https://{{ .route.host }}
  {{- else if and .ingress.enabled .ingress.host }}https://{{ .ingress.host }}
  {{- end }}
{{- end }}
{{- end }}

{{- /* The name of the Service's port to which a Route or an Ingress leads. */}}
{{- define "driftlog.browserPort" -}}
{{- if .Values.signIn.proxy }}sign-in{{ else }}https{{ end }}
{{- end }}

{{- /* Whether that port speaks TLS. A sidecar cannot use a certificate that the daemon made for itself. */}}
{{- define "driftlog.browserPortHasTls" -}}
{{- if or (not .Values.signIn.proxy) (include "driftlog.tlsSecret" .) }}true{{ end }}
{{- end }}

{{- /* The configuration as YAML. Helm reads an unquoted `off` as false, so each such mode is put back. */}}
{{- define "driftlog.config" -}}
{{- $config := deepCopy .Values.config }}
{{- range prepend (values (default dict $config.rules)) $config }}
  {{- if and (kindIs "map" .) (eq (toString .mode) "false") }}
    {{- $_ := set . "mode" "off" }}
  {{- end }}
{{- end }}
{{- if .Values.rules }}
  {{- $_ := set $config "ruleFiles" (keys .Values.rules | sortAlpha) }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- /* The bytes in a quantity such as 5Gi, so that it compares equal to the form in which the server stores it. */}}
{{- define "driftlog.bytes" -}}
{{- $text := toString . }}
{{- $unit := regexFind "[A-Za-z]*$" $text }}
{{- $factors := dict "m" 1e-3 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 }}
{{- mulf (trimSuffix $unit $text) (get $factors $unit | default 1) | ceil | int64 }}
{{- end }}
