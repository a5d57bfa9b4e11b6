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

{{- define "driftlog.modeWrites" -}}
{{- if has . (list "approve" "enforce") }}true{{ end }}
{{- end }}

{{- /* The settings for which `driftlog rbac` would print other roles than the chart has, or nothing. */}}
{{- define "driftlog.settingsWithOwnRoles" -}}
{{- $config := .Values.config }}
{{- $settings := list }}
{{- if .Values.rules }}{{ $settings = append $settings "rules" }}{{ end }}
{{- if $config.customRules }}{{ $settings = append $settings "config.customRules" }}{{ end }}
{{- if $config.namespaces }}{{ $settings = append $settings "config.namespaces" }}{{ end }}
{{- if and $config.watch (ne (toJson $config.watch) `["*"]`) }}{{ $settings = append $settings "config.watch" }}{{ end }}

{{- $writesByDefault := include "driftlog.modeWrites" $config.mode }}
{{- $withoutWrites := list }}
{{- range $name, $rule := $config.rules }}
  {{- $rule = default dict $rule }}
  {{- $writes := ternary $writesByDefault (include "driftlog.modeWrites" $rule.mode) (kindIs "invalid" $rule.mode) }}
  {{- if not $writes }}
    {{- $withoutWrites = append $withoutWrites $name }}
  {{- else if not $writesByDefault }}
    {{- $settings = append $settings (printf "config.rules.%s.mode" $name) }}
  {{- end }}
{{- end }}

{{- /* Someone who stops a rule from writing expects the account to lose the permission for those writes. */}}
{{- if $writesByDefault }}
  {{- range $writers := .Files.Get "files/writers.yaml" | fromYamlArray }}
    {{- $stillWriting := $writers }}
    {{- range $withoutWrites }}{{ $stillWriting = without $stillWriting . }}{{ end }}
    {{- if not $stillWriting }}
      {{- range $writers }}{{ $settings = append $settings (printf "config.rules.%s.mode" .) }}{{ end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- join ", " $settings }}
{{- end }}

{{- /*
A Role and its RoleBinding or, without `namespace`, a ClusterRole and its ClusterRoleBinding. It takes a dict with
`root`, `name`, `rules` and `subjects`, and optionally `namespace`, `labels` and `annotations`. With no subjects there
is no binding.
*/}}
{{- define "driftlog.role" }}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" .name "labels" (include "driftlog.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- merge (deepCopy $metadata) (pick . "labels" "annotations") | toYaml | nindent 2 }}
rules: {{- toYaml .rules | nindent 2 }}
{{- if .subjects }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }} }
subjects: {{- toYaml .subjects | nindent 2 }}
{{- end }}
{{- end }}

{{- /* Whether this release is the one that `kubectl driftlog` finds. It never takes that from another release. */}}
{{- define "driftlog.isDiscovered" -}}
{{- if and .Values.web.enabled .Values.access.discovery }}
  {{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "driftlog-discovery" }}
  {{- $own := printf "%s/%s-web" .Release.Namespace .Release.Name }}
  {{- if eq (dig "metadata" "annotations" "driftlog/service" $own $role) $own }}true{{ end }}
{{- end }}
{{- end }}
