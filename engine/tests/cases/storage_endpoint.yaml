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
  only a managed registry is judged:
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
  every identity field is one:
    - put:
        a: {like: registry, spec.storage.swift: {container: x}, status.storage.swift: {}}
        b: {like: registry, spec.storage.swift: {domain: x}, status.storage.swift: {}}
        c: {like: registry, spec.storage.swift: {domainID: x}, status.storage.swift: {}}
        d: {like: registry, spec.storage.swift: {tenant: x}, status.storage.swift: {}}
        e: {like: registry, spec.storage.swift: {tenantID: x}, status.storage.swift: {}}
        f: {like: registry, spec.storage.swift: {regionName: x}, status.storage.swift: {}}
        g: {like: registry, spec.storage.s3: {regionEndpoint: x}, status.storage.s3: {}}
        h: {like: registry, spec.storage.gcs: {projectID: x}, status.storage.gcs: {}}
        i: {like: registry, spec.storage.azure: {cloudName: x}, status.storage.azure: {}}
        j: {like: registry, spec.storage.ibmcos: {resourceKeyCRN: x}, status.storage.ibmcos: {}}
        k: {like: registry, spec.storage.oss: {region: x}, status.storage.oss: {}}
        l: {like: registry, spec.storage.pvc: {claim: x}, status.storage.pvc: {}}
      findings: [&differs {reason: IdentityDiffers}, *differs, *differs, *differs, *differs, *differs,
                 *differs, *differs, *differs, *differs, *differs, *differs]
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
  trouble without drift is not this rule's:
    - put: {registry: {metadata.generation: 9, conditions: {StorageExists: False}}}
      findings: []
  a condition's moving time does not move the clock:
    - {put: {swift: {conditions: {StorageExists: {status: True, lastTransitionTime: -1h}}}}}
    - {at: 1m58s, patch: {swift: {conditions: {StorageExists: {status: True, lastTransitionTime: +1m58s}}}}}
    - {at: 2m2s, patch: {swift: {conditions: {StorageExists: {status: True, lastTransitionTime: +2m2s}}}}}
    - {findings: [{since: +0s, openedAt: +2m}], commands: [patch swift proposed]}
