# Health checks for operators whose status convention alone would misread. They have the format of the `health`
# setting. The first check that applies decides, and if none does, convention decides.

# cert-manager keeps Ready=True if it stops before it can renew.
Certificate.cert-manager.io:
  - when: object.?status.?notAfter.hasValue() && passed(timestamp(object.status.notAfter))
    status: failing
    reason: Expired
    message: the certificate expired at {{ object.status.notAfter }}
    since: object.status.notAfter
