# Input that is wrong. Each case with a problem is also read strictly, and must then fail with the first.

- name: a broken line does not affect the other lines
  files:
    w: |
      <09:00 ADDED Pod shop/a 1>
      {"type": "ADDED", "object": {"apiVersion": nope}}
      {"type": "ADDED", "object": {"apiVersion": "v1", "kind": "Pod", "metadata": {}}}
      <09:01 RENAMED Pod shop/a 2>
      {"time": "noon", "type": "ADDED", "object": <Pod shop/x 3>}
      Segmentation fault
      {"level": "info"}
      <09:02 ADDED Pod shop/b 4>
      {"type": "ADDED", "object": {"apiVer
  events: [09:00 Added Pod shop/a 1, 09:02 Added Pod shop/b 4]
  problems:
    - "w, line 2: invalid JSON at column 45: expected ident"
    - "w, line 3: the object has no metadata.name"
    - "w, line 4: its type is not ADDED, MODIFIED, DELETED, BOOKMARK or ERROR"
    - "w, line 5: its time is not in the form 2026-03-02T09:00:00Z"
    - "w, line 6: this text is neither JSON nor YAML"
    - "w, line 7: this is not a Kubernetes object, list, watch event or audit event"
    - "w, line 9: the JSON is cut off"

- name: a broken file does not affect the other files
  files:
    dir/a.yaml: |
      # a comment

      apiVersion: v1
      kind: Pod
      metadata:
        name: a
          namespace: b
    dir/b.json: |
      {
        "apiVersion": "v1",
        "kind": "Pod" "metadata": {}
      }
    dir/c.json: <Pod shop/web 1>
  events: [08:00 Added Pod shop/web 1]
  problems:
    - "dir/a.yaml, line 7: invalid YAML: mapping values are not allowed in this context"
    - "dir/b.json, line 3: invalid JSON at column 17: expected `,` or `}`"

- name: a list with a broken item is not complete
  files: {get: '[<Pod shop/web 1>, {"kind": "Pod", "apiVersion": "v1"}]'}
  events: [08:00 Added Pod shop/web 1]
  problems: ["get, line 1: item 2 of the list that starts here: the object has no metadata.name"]
  covers: []

- name: a YAML list that was cut off is not complete
  files:
    get: |
      apiVersion: v1
      items:
      - <Pod shop/web 1>
  events: [08:00 Added Pod shop/web 1]
  problems: ["get, line 1: the list that starts here has no kind, so it seems to be cut off"]
  covers: []

- name: kubectl's errors are reported, and do not break the document beside them
  files:
    get: |
      error: the server doesn't have a resource type "x": sorry
      apiVersion: v1
      items: [<Pod shop/web 1>]
      kind: List
      Error from server (Forbidden): nodes is forbidden: no
  events: [08:00 Added Pod shop/web 1]
  problems:
    - "get, line 1: this is an error that kubectl printed, so objects may be missing"
    - "get, line 5: this is an error that kubectl printed, so objects may be missing"

- name: time that goes back is reported once
  files:
    w: |
      <09:10 ADDED Pod shop/a 1>
      <09:00 ADDED Pod shop/b 2>
      <09:01 ADDED Pod shop/c 3>
  events: [09:10 Added Pod shop/a 1, 09:10 Added Pod shop/b 2, 09:10 Added Pod shop/c 3]
  problems:
    - "w, line 2: time goes back from 2026-03-02T09:10:00Z to 2026-03-02T09:00:00Z; events that are out of order get the later time"

- name: an empty file is an error
  files: {empty: ""}
  error: "empty holds no Kubernetes objects: empty: it is empty"

- name: kubectl's table output is an error
  files: {table: "NAME   READY\nweb    1/1\n"}
  error: "table holds no Kubernetes objects: table, line 1: this text is neither JSON nor YAML"

- name: JSON with a no-break space between its values is an error
  files: {get: "{\"apiVersion\":\u00a0\"v1\"}"}
  error: >-
    get holds no Kubernetes objects that can be read: get, line 1: invalid JSON at column 15: expected value;
    the document has no-break spaces, which may be the cause

- name: an empty list is an error
  files: {get: '{"apiVersion": "v1", "kind": "List", "items": []}'}
  error: get holds no Kubernetes objects

- name: a folder without Kubernetes data is an error
  files: {dir/notes.txt: hello, dir/package.json: '{"name": "x"}'}
  error: "dir holds no Kubernetes objects; skipped: files without Kubernetes objects (2)"

- name: a file in which everything is broken is an error
  files: {w: '{"apiVersion": "v1", "kind"'}
  error: "w holds no Kubernetes objects that can be read: w, line 1: the JSON is cut off"
