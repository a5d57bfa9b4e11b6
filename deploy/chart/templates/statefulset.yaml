{{- $installed := lookup "apps/v1" "StatefulSet" .Release.Namespace .Release.Name }}
{{- $hasReplicas := include "driftlog.hasReplicas" . }}
{{- $labels := include "driftlog.labels" . | fromYaml }}

{{- /* The server would refuse this too, but only after the daemon had been given a larger `retention.maxSize`. */}}
{{- range dig "spec" "volumeClaimTemplates" list $installed }}
  {{- $size := .spec.resources.requests.storage }}
  {{- if ne (include "driftlog.bytes" $size) (include "driftlog.bytes" $.Values.storage.size) }}
    {{- fail (printf "Kubernetes does not let a StatefulSet's storage.size change from %s. Grow each claim store-%s-N, run `kubectl -n %s delete statefulset %s --cascade=orphan`, and upgrade again. The pods keep running."
      $size $.Release.Name $.Release.Namespace $.Release.Name) }}
  {{- end }}
{{- end }}

{{- /*
With OrderedReady, no later replica is replaced while the first one waits for a lost node. But the policy cannot change,
and `helm template` cannot see whether a single replica was installed with it.
*/}}
{{- $mayBeOrdered := not (or $hasReplicas (lookup "v1" "Namespace" "" "kube-system")) }}
{{- $policy := dig "spec" "podManagementPolicy" (ternary "OrderedReady" "Parallel" $mayBeOrdered) $installed }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "driftlog.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  podManagementPolicy: {{ .Values.podManagementPolicy | default $policy }}
  serviceName: {{ .Release.Name }}
  selector:
    matchLabels: {{- include "driftlog.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{ merge dict $labels (default dict .Values.podLabels) | toJson }}
      annotations: {{ merge dict (default dict .Values.podAnnotations) (dict "kubectl.kubernetes.io/default-container" "driftlog") | toJson }}
    spec:
      serviceAccountName: {{ .Release.Name }}
      enableServiceLinks: false
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      {{- $affinity := default dict .Values.affinity }}
      {{- if or $affinity $hasReplicas }}
      affinity:
        {{- range $kind, $terms := $affinity }}
        {{ $kind }}: {{ toJson $terms }}
        {{- end }}
        {{- if and $hasReplicas (not (hasKey $affinity "podAntiAffinity")) }}
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector: {matchLabels: {{ toJson $labels }} }
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector: {matchLabels: {{ toJson $labels }} }
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
        fsGroupChangePolicy: OnRootMismatch
        {{- /* OpenShift's restricted profile assigns the ids itself, and refuses any other. */}}
        {{- if not (include "driftlog.isOpenShift" .) }}
        runAsUser: 65532
        fsGroup: 65532
        {{- end }}
      containers:
        - {{- include "driftlog.daemonContainer" . | nindent 10 }}
        {{- if .Values.signIn.proxy }}
        - {{- include "driftlog.signInContainer" . | nindent 10 }}
        {{- end }}
      volumes:
        - {name: config, configMap: {name: {{ quote .Release.Name }} } }
        - {name: scratch, emptyDir: {}}
        {{- with include "driftlog.tlsSecret" . }}
        - {name: web-tls, secret: {secretName: {{ quote . }} } }
        {{- end }}
        {{- if .Values.signIn.proxy }}
        - {name: sign-in, secret: {secretName: {{ include "driftlog.signInSecret" . | quote }} } }
        {{- end }}
        {{- if include "driftlog.needsServiceCA" . }}
        - name: service-ca
          configMap:
            name: {{ .Release.Name }}-service-ca
            # Naming the key makes the kubelet wait until OpenShift has filled it in.
            items: [{key: service-ca.crt, path: service-ca.crt}]
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: store}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.storage.className }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests:
            storage: {{ .Values.storage.size }}
