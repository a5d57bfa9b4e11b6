name: service-without-pods
summary: a Service selects no running Pod
subject: {apiVersion: v1, kind: Service}
related:
  pods: {apiVersion: v1, kind: Pod, labels: "object.spec.?selector.orValue({'no-selector': ''})"}
when: has(object.spec.selector) && !pods.exists(pod, pod.?status.?phase.orValue('') == 'Running')
grace: 5m
reason: NoPods
message: its selector {{ object.spec.selector }} finds {{ size(pods) }} pods, and none runs
advice: Compare the selector with the labels in the workload's pod template.
