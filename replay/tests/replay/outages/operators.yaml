# Outages that pass through custom resources.
- name: an operator passes a value on, through two levels
  given: &owned
    set:
      Shop main: {spec: {release: "1.0.0", replicas: 1}}
      Site main: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Shop, name: main}]}, spec: {tag: "1.0.0"}}
      Deployment web: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Site, name: main}]}}
  steps:
    - set: {Shop main: {spec: {release: "2.0.0"}}}
    - {by: shop-operator, after: 5m, set: {Site main: {spec: {tag: "2.0.0"}}}}
    - &roll {by: site-operator, after: 1s, container: {image: "web:2.0.0"}}
    - &stuck {pod: ImagePullBackOff}
  cause: Shop main release high
  chain: belongs to Shop main

- name: asking about the top owner leads down and up again
  given: *owned
  steps: [{set: {Site main: {spec: {tag: "2.0.0"}}}}, *roll, *stuck]
  ask: Shop main
  cause: Site main tag high

- name: an operator's own write is not put down to a change of a count
  given: *owned
  steps: [{set: {Shop main: {spec: {replicas: 3}}}}, *roll, *stuck]
  cause: Deployment web image high

- name: nor is a person's write put down to the owner
  given: *owned
  steps: [{set: {Site main: {spec: {tag: "2.0.0"}}}}, {after: 1s, container: {image: "web:2.0.0"}}, *stuck]
  cause: Deployment web image high

- name: an operator that sets no owner is followed by the value
  given: {set: {Site main: {spec: {tag: "1.0.0"}}}}
  steps: [{set: {Site main: {spec: {tag: "2.0.0"}}}}, *roll, *stuck]
  cause: Site main tag medium

- name: but not by a number that the two happen to share
  given: {set: {Backup nightly: {spec: {keep: 7}}}}
  steps: [{set: {Backup nightly: {spec: {keep: 2}}}}, {by: helm, container: {image: "web:2"}}, *stuck]
  cause: Deployment web image high

- name: a resource that is named in a plain field is deleted
  given: &named {set: {Queue orders: {spec: {size: 1}}, Worker mail: {spec: {queue: orders, threads: 2}}}}
  steps:
    - delete: Queue orders
    - set: {Worker mail: {status: {conditions: [{type: Ready, status: "False", reason: Failed, message: orders is gone}]}}}
  ask: Worker mail
  cause: Queue orders Deleted high

- name: a resource's message names the field that was changed
  given: *named
  steps:
    - set: {Worker mail: {spec: {threads: 0}}}
    - set: {Worker mail: {metadata: {labels: {team: b}}}}
    - set: {Worker mail: {status: {conditions: [{type: Ready, status: "False", reason: Invalid, message: too few threads}]}}}
  ask: Worker mail
  cause: Worker mail threads high

- name: a change of the day before does not explain a failure that does not name it
  given: *named
  steps:
    - set: {Worker mail: {spec: {threads: 4}}}
    - {after: 24h, set: {Worker mail: {status: {conditions: [{type: Ready, status: "False", reason: Failed, message: no mail server}]}}}}
  ask: Worker mail
  cause: null

- name: nor does any change explain the outage of a server outside
  given: *named
  steps:
    - set: {Worker mail: {spec: {threads: 4}}}
    - set: {Worker mail: {status: {conditions: [{type: Ready, status: "False", reason: Failed, message: 503 Service Unavailable}]}}}
  ask: Worker mail
  cause: null

- name: a parent of the same API group drops the section that its child asks for
  given: {set: {Gate edge: {spec: {section: public}}, Path shop: {spec: {parentRefs: [{name: edge, section: public}]}}}}
  steps:
    - set: {Gate edge: {spec: {section: outer}}}
    - set: {Path shop: {status: {conditions: [{type: Ready, status: "False", reason: Failed, message: no match}]}}}
  ask: Path shop
  cause: Gate edge section medium
