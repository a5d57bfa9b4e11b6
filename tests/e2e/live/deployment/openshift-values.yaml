# Uses every value that needs OpenShift.
web:
  route: {enabled: true, host: driftlog.apps.example.com}
signIn: {proxy: openshift, image: oauth-proxy}
alertmanager: {openshift: true}
