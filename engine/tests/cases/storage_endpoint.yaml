# The rule storage-endpoint.
shared:
  - &differs [registry pending IdentityDiffers]

cases:
  a stale swift endpoint is copied to status, and nothing else is:
    - {put: {swift: {spec.storage.swift.authVersion: "3"}}}
    - at: 2m
      findings: [{is: swift open StatusStale, severity: warning, message: [authURL, new.test, old.test, authVersion]}]
      commands:
        - is: patch swift proposed
          subresource: status
          needsApproval: false
          body: {spec: ~, status: {storage: {swift: {authURL: "https://new.test/v3", authVersion: "3", container: ~}}}}
    - {settings: {mode: enforce}, findings: [swift resolved StatusStale], writes: 1}
  a version that spec leaves blank is not copied:
    - {put: {swift: {spec.storage.swift.authVersion: "", status.storage.swift.authVersion: "2"}}}
    - {at: 2m, commands: [{body: {status: {storage: {swift: {authURL: "*", authVersion: ~}}}}}]}
  only a managed registry is evaluated:
    - put:
        removed: {like: swift, spec.managementState: Removed}
        unmanaged: {like: swift, spec.managementState: Unmanaged}
        unsaid: {like: swift, spec.managementState: ~}
        samples: {like: swift, apiVersion: samples.operator.openshift.io/v1}
      findings: []
  blanks in spec and extras in status are no drift:
    - put:
        registry:
          spec.storage: {managementState: Unmanaged, s3: {bucket: b, region: "", encrypt: false, cloudFront: {baseURL: "", key: {}}}}
          status.storage: {managementState: Managed, s3: {bucket: b, region: r, encrypt: true, keyID: k}}
      findings: []
  a nested field is compared on its own:
    - put:
        registry:
          spec.storage.azure.networkAccess: {type: Internal}
          status.storage.azure.networkAccess: {type: Internal, internal: {vnetName: v}}
      findings: []
    - patch: {registry: {status.storage.azure.networkAccess.type: External}}
      findings: [{reason: IdentityDiffers, message: [networkAccess, Internal, External]}]
  an empty backend is still a backend:
    - {put: {registry: {spec.storage.emptyDir: {}, status.storage.emptyDir: {}}}, findings: []}
    - {patch: {registry: {status.storage.emptyDir: ~}}, findings: [{reason: IdentityDiffers, message: [emptyDir]}]}
  another backend is never copied:
    - {put: {swift: {status.storage: {swift: ~, pvc: {claim: c}}}}}
    - {at: 2m, findings: [{is: swift open IdentityDiffers, message: [swift, pvc]}], commands: []}
  a second backend does not hide the fields of the first:
    - {put: {swift: {status.storage.emptyDir: {}}}}
    - findings: [{reason: IdentityDiffers, message: [emptyDir, authURL, new.test, old.test]}]
  a trailing slash is a difference:
    - {put: {swift: {status.storage.swift.authURL: "https://new.test/v3/"}}, findings: [swift pending StatusStale]}
  the identity of swift storage:
    - {put: {registry: {spec.storage.swift.container: x, status.storage.swift: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.swift.domain: x, status.storage.swift: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.swift.domainID: x, status.storage.swift: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.swift.tenant: x, status.storage.swift: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.swift.tenantID: x, status.storage.swift: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.swift.regionName: x, status.storage.swift: {}}}, findings: *differs}
  the identity of s3 storage:
    - {put: {registry: {spec.storage.s3.bucket: x, status.storage.s3: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.s3.region: x, status.storage.s3: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.s3.regionEndpoint: x, status.storage.s3: {}}}, findings: *differs}
  the identity of gcs storage:
    - {put: {registry: {spec.storage.gcs.bucket: x, status.storage.gcs: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.gcs.projectID: x, status.storage.gcs: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.gcs.region: x, status.storage.gcs: {}}}, findings: *differs}
  the identity of azure storage:
    - {put: {registry: {spec.storage.azure.accountName: x, status.storage.azure: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.azure.container: x, status.storage.azure: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.azure.cloudName: x, status.storage.azure: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.azure.networkAccess: x, status.storage.azure: {}}}, findings: *differs}
  the identity of ibmcos storage:
    - {put: {registry: {spec.storage.ibmcos.bucket: x, status.storage.ibmcos: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.ibmcos.location: x, status.storage.ibmcos: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.ibmcos.resourceGroupName: x, status.storage.ibmcos: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.ibmcos.serviceInstanceCRN: x, status.storage.ibmcos: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.ibmcos.resourceKeyCRN: x, status.storage.ibmcos: {}}}, findings: *differs}
  the identity of oss storage:
    - {put: {registry: {spec.storage.oss.bucket: x, status.storage.oss: {}}}, findings: *differs}
    - {put: {registry: {spec.storage.oss.region: x, status.storage.oss: {}}}, findings: *differs}
  the identity of pvc storage:
    - {put: {registry: {spec.storage.pvc.claim: x, status.storage.pvc: {}}}, findings: *differs}
  a changed container keeps even the endpoint from being copied:
    - {put: {swift: {spec.storage.swift.container: other}}}
    - {at: 2m, findings: [{is: swift open IdentityDiffers, message: [container, other, images, authURL]}], commands: []}
  stale status of another backend is only reported:
    - {put: {registry: {spec.storage.s3: {bucket: b, encrypt: true}, status.storage.s3: {bucket: b}}}}
    - {at: 2m, findings: [{is: registry open StatusStale, message: [encrypt]}], commands: []}
  an unobserved generation comes before all else:
    - {put: {swift: {metadata.generation: 3, spec.storage.swift.container: other, conditions: {StorageExists: False}}}}
    - {at: 2m, findings: [{is: swift open NotObserved, severity: warning, message: [authURL]}], commands: []}
  a registry with no status yet is unobserved:
    - {put: {swift: {status: ~}}, findings: [swift pending NotObserved]}
  missing storage rejects the spec, before identity is asked:
    - {put: {swift: {spec.storage.swift.container: other, conditions: {StorageExists: {status: Unknown, message: refused}}}}}
    - {at: 2m, findings: [{is: swift open SpecRejected, severity: critical, message: [refused, authURL]}], commands: []}
    - {patch: {swift: {conditions: {StorageExists: ~}}}, findings: [swift open SpecRejected]}
  an error while progressing rejects the spec:
    - {put: {swift: {conditions: {Progressing: {status: True, reason: Error, message: bad credentials}}}}}
    - {at: 2m, findings: [{is: swift open SpecRejected, message: [bad credentials]}], commands: []}
    - {patch: {swift: {conditions: {Progressing: {status: True, reason: Deploying}}}}, findings: [swift open StatusStale]}
  a failing registry without drift has no finding:
    - put: {registry: {metadata.generation: 9, conditions: {StorageExists: False}}}
      findings: []
  a condition's moving time does not move the clock:
    - {put: {swift: {conditions: {StorageExists: {status: True, lastTransitionTime: -1h}}}}}
    - {at: 1m58s, patch: {swift: {conditions: {StorageExists: {status: True, lastTransitionTime: +1m58s}}}}}
    - {at: 2m2s, patch: {swift: {conditions: {StorageExists: {status: True, lastTransitionTime: +2m2s}}}}}
    - {findings: [{since: +0s, openedAt: +2m}], commands: [patch swift proposed]}
  removal deletes the swift container of the spec, whatever the reason:
    - put: {swift: {spec.storage.swift.container: other}}
      findings: [{reason: IdentityDiffers, advice: &of-spec ['container that spec names, "other"', "!status names"]}]
    - {patch: {swift: {conditions: {StorageExists: False}}}, findings: [{reason: SpecRejected, advice: *of-spec}]}
    - {patch: {swift: {metadata.generation: 3}}, findings: [{reason: NotObserved, advice: *of-spec}]}
  removal deletes the bucket of the status, and of other backends nothing is claimed:
    - {put: {registry: {spec.storage.s3.bucket: x, status.storage.s3.bucket: z}}, findings: [{advice: [status names]}]}
    - {put: {registry: {spec.storage.swift.container: x, status.storage.gcs.bucket: z}}, findings: [{advice: [status names]}]}
    - {put: {registry: {spec.storage.s3.bucket: x, status.storage.swift.container: z}}, findings: [{advice: [either, "!names"]}]}
    - {put: {registry: {spec.storage.pvc.claim: x, status.storage.pvc.claim: z}}, findings: [{advice: [either, "!names"]}]}
  one error is quoted once, and two errors both:
    - put:
        registry:
          spec.storage.s3.encrypt: true
          status.storage.s3: {}
          conditions:
            StorageExists: {status: False, reason: no route, message: no route}
            Progressing: {status: True, reason: Error, message: "cannot sync: no route"}
      findings:
        - message: "s3.encrypt is true in spec but unset in status; StorageExists is False and Progressing has an error: cannot sync: no route"
    - patch: {registry: {conditions: {StorageExists: {status: False, reason: Denied, message: bad key}}}}
      findings: [{message: [Denied, bad key, no route]}]
