# Each line lists the built-in rules for whose writes enforce.yaml has some permission. That permission is not needed
# once none of the line's rules may write. The tests compare this with what `driftlog rbac` prints.
- [mirror-overrides]
- [node-labels-lost, request-serving-nodes]
- [operator-upgrade]
- [premature-available]
- [stale-config]
- [storage-endpoint]
