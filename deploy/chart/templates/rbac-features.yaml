{{- /* What the daemon's account needs for the flags that the chart sets. `driftlog rbac` prints these only if it is given them. */}}
{{- $account := list (dict "kind" "ServiceAccount" "namespace" .Release.Namespace "name" .Release.Name) }}
{{- $base := dict "root" . "subjects" $account }}

{{- if or .Values.web.enabled .Values.access.authorizeOrders }}
  {{- $rules := fromYamlArray `
    - {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
    - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}` }}
  {{- /* A caller's rights are reviewed in each namespace, and roles from `rbac.manifests` may not allow listing them. */}}
  {{- if and .Values.web.enabled (not .Values.config.namespaces) }}
    {{- $rules = append $rules (fromYaml `{apiGroups: [""], resources: [namespaces], verbs: [list]}`) }}
  {{- end }}
  {{- include "driftlog.role" (merge (dict "name" (print .Release.Name "-reviews") "rules" $rules) $base) }}
{{- end }}

{{- /* Replicas use the Lease in every mode. RBAC cannot limit `create` to one name. */}}
{{- if include "driftlog.hasReplicas" . }}
  {{- $rules := fromYamlArray (printf `
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
    - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [%q], verbs: [get, update]}`
    .Values.lease.name) }}
  {{- $role := dict "name" (print .Release.Name "-lease") "namespace" .Values.lease.namespace "rules" $rules }}
  {{- include "driftlog.role" (merge $role $base) }}
{{- end }}

{{- /* OpenShift's own role for this Alertmanager would also allow reading alerts and deleting silences. */}}
{{- if .Values.alertmanager.openshift }}
  {{- $rules := fromYamlArray `
    - {apiGroups: [monitoring.coreos.com], resources: [alertmanagers/api], resourceNames: [main], verbs: [create]}` }}
  {{- $role := dict "name" (print .Release.Name "-alertmanager") "namespace" "openshift-monitoring" "rules" $rules }}
  {{- include "driftlog.role" (merge $role $base) }}
{{- end }}
