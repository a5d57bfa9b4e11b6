{{- define "driftlog.labels" -}}
app.kubernetes.io/name: driftlog
app.kubernetes.io/instance: {{ .Release.Name }}
{{- end }}

{{- /* The cluster's API groups as JSON, except the core group and the others that hold credentials. */}}
{{- define "driftlog.apiGroups" -}}
{{- $withCredentials := "(oauth.openshift.io|dex.coreos.com|management.cattle.io|ext.cattle.io)$" }}
{{- $groups := list }}
{{- range .Capabilities.APIVersions }}
  {{- $group := splitList "/" . | first }}
  {{- if and (contains "." $group) (not (regexMatch $withCredentials $group)) }}
    {{- $groups = append $groups $group }}
  {{- end }}
{{- end }}
{{- $groups | uniq | sortAlpha | toJson }}
{{- end }}
