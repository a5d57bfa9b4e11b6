# Outages of Services and Ingresses.
- name: the Service used to select the pods
  given: &served
    container: {ports: [{name: http, containerPort: 8080}]}
    set:
      Service web: {spec: {selector: {app: web}, ports: [{name: http, port: 80, targetPort: http}]}}
      Ingress public: {spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}}
  steps: [{set: {Service web: {spec: {selector: {app: wbe}}}}}]
  ask: Ingress public
  cause: Service web app high
  chain: sends requests to Service web

- name: the pods lose the label
  given: *served
  steps: [{set: {Deployment web: {spec: {template: {metadata: {labels: {app: shop}}}}}}}, {pod: ready}]
  ask: Service web
  cause: Deployment web app high
  chain: selected the pods of Deployment web

- name: the container renames its port
  given: *served
  steps: [{container: {ports: [{name: web, containerPort: 8080}]}}, {pod: ready}]
  ask: Service web
  cause: Deployment web name=http high

- name: the Service changes the port that the Ingress uses
  given: *served
  steps: [{set: {Service web: {spec: {ports: [{name: http, port: 81, targetPort: http}]}}}}]
  ask: Ingress public
  cause: Service web port high

- name: the Ingress is pointed at no Service
  given: *served
  steps: [{set: {Ingress public: {spec: {defaultBackend: {service: {name: wbe}}}}}}]
  ask: Ingress public
  cause: Ingress public name high

- name: the pods behind it cannot start
  given: *served
  steps: [{container: {image: "web:2"}}, {pod: ImagePullBackOff}]
  ask: Ingress public
  cause: Deployment web image high
  chain: selects the pods of Deployment web

- name: changes that leave it working are no causes
  given: *served
  steps: [{set: {Service web: {spec: {ports: [{name: http, port: 80, targetPort: 8080}]}}}}, {container: {image: "web:2"}}, {pod: ready}]
  ask: Ingress public
  cause: null

- name: nor is turning it into an alias
  given: *served
  steps: [{set: {Service web: {spec: {type: ExternalName, selector: null, externalName: example.com}}}}]
  ask: Service web
  cause: null

- name: nor is dropping the declaration of a numbered port
  given: *served
  steps: [{set: {Service web: {spec: {ports: [{port: 80, targetPort: 8080}]}}}}, {container: {ports: null}}, {pod: ready}]
  ask: Service web
  cause: null
