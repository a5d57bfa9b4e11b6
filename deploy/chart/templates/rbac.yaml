apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
{{- $manifests := .Values.rbac.manifests }}
{{- if not $manifests }}
  {{- if or .Values.rules .Values.config.rules .Values.config.watch .Values.config.namespaces .Values.config.customRules }}
    {{- fail "this configuration needs its own roles: pass the output of `driftlog rbac` with --set-file rbac.manifests=FILE" }}
  {{- end }}
  {{- $writes := has .Values.config.mode (list "approve" "enforce") }}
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
  {{- if and $object.kind (or (not $absent) (and $offline $hypershift)) }}
---
{{ toYaml $object }}
  {{- end }}
{{- end }}
