apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
  {{- with .Values.serviceAccount.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
{{- $manifests := .Values.rbac.manifests }}
{{- if not $manifests }}
  {{- with include "driftlog.settingsWithOwnRoles" . }}
    {{- fail (printf "this configuration needs its own roles, because of %s: pass the output of `driftlog rbac` with --set-file rbac.manifests=FILE" .) }}
  {{- end }}
  {{- $writes := include "driftlog.modeWrites" .Values.config.mode | empty | not }}
  {{- $manifests = .Files.Get (ternary "files/enforce.yaml" "files/observe.yaml" $writes) }}
  {{- $manifests = $manifests | replace "RELEASE-NAMESPACE" .Release.Namespace | replace "RELEASE-NAME" .Release.Name }}
{{- end }}
{{- $hypershift := .Capabilities.APIVersions.Has "hypershift.openshift.io/v1beta1" }}
{{- range splitList "\n---\n" $manifests }}
  {{- $object := fromYaml . }}
  {{- $namespace := dig "metadata" "namespace" "" $object }}
  {{- /* HyperShift's namespaces are not on every cluster, and one of them is not on every HyperShift. */}}
  {{- $absent := and (hasPrefix "hypershift" $namespace) (not (lookup "v1" "Namespace" "" $namespace)) }}
  {{- $offline := not (lookup "v1" "Namespace" "" "kube-system") }}
  {{- if and (eq (default "" $object.kind) "ClusterRole") (not $.Values.rbac.manifests) }}
    {{- $groups := include "driftlog.apiGroups" $ | fromJsonArray }}
    {{- $rule := dict "apiGroups" $groups "resources" (list "*") "verbs" (list "list" "watch") }}
    {{- $_ := set $object "rules" (append $object.rules $rule) }}
  {{- end }}
  {{- /* The only Role that the chart's files have in kube-system is the one for the Lease. */}}
  {{- if and (eq $namespace "kube-system") (not $.Values.rbac.manifests) }}
    {{- $_ := set $object.metadata "namespace" $.Values.lease.namespace }}
    {{- range $object.rules }}
      {{- if .resourceNames }}{{ $_ := set . "resourceNames" (list $.Values.lease.name) }}{{ end }}
    {{- end }}
  {{- end }}
  {{- if and $object.kind (or (not $absent) (and $offline $hypershift)) }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
