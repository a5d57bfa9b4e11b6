{{- /* The roles of the people who use driftlog. No server has the API group `driftlog`: only the daemon asks about it. */}}
{{- $access := .Values.access }}
{{- if or .Values.web.enabled $access.authorizeOrders }}
  {{- $history := fromYaml "{apiGroups: [driftlog], resources: [history], verbs: [get]}" }}
  {{- $orders := fromYaml "{apiGroups: [driftlog], resources: [rules], verbs: [approve, pause, silence, enforce]}" }}

  {{- $labels := dict }}
  {{- if $access.aggregateViewer }}
    {{- range list "view" "edit" "admin" }}
      {{- $_ := set $labels (print "rbac.authorization.k8s.io/aggregate-to-" .) "true" }}
    {{- end }}
  {{- end }}
  {{- include "driftlog.role" (dict "root" . "name" (print .Release.Name "-viewer") "labels" $labels
    "rules" (list $history) "subjects" $access.viewers) }}
  {{- include "driftlog.role" (dict "root" . "name" (print .Release.Name "-approver")
    "rules" (list $history $orders) "subjects" $access.approvers) }}
{{- end }}

{{- if .Values.web.enabled }}
  {{- $rule := fromYaml `{apiGroups: [""], resources: [services/proxy], verbs: [get, create]}` }}
  {{- $_ := set $rule "resourceNames" (list (printf "https:%s-web:https" .Release.Name)) }}
  {{- include "driftlog.role" (dict "root" . "name" (print .Release.Name "-service-proxy") "namespace" .Release.Namespace
    "rules" (list $rule) "subjects" $access.serviceProxyUsers) }}
{{- end }}

{{- /* It is cluster-scoped, so that only an administrator can say where people's tokens go. */}}
{{- if include "driftlog.isDiscovered" . }}
  {{- $rules := fromYamlArray `
    - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [driftlog-discovery], verbs: [get]}` }}
  {{- $annotations := dict "driftlog/service" (printf "%s/%s-web" .Release.Namespace .Release.Name) }}
  {{- include "driftlog.role" (dict "root" . "name" "driftlog-discovery" "annotations" $annotations
    "rules" $rules "subjects" (list (dict "kind" "Group" "name" "system:authenticated"))) }}
{{- end }}
