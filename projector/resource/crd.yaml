apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: packages.decklog.dev
spec:
  group: decklog.dev
  scope: Namespaced
  names: {kind: Package, listKind: PackageList, plural: packages, singular: package, shortNames: [dlpkg]}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Version, type: string, jsonPath: .spec.version}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Reason, type: string, jsonPath: .status.reason}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Drifted, type: string, jsonPath: '.status.conditions[?(@.type=="Drifted")].status', priority: 1}
        - {name: Retry, type: integer, jsonPath: .status.retryAttempt}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: A package that decklog deployed. Deleting it asks a decklog daemon to remove the package.
          type: object
          properties:
            spec:
              description: Which package this is. decklog writes it; editing it deploys nothing.
              type: object
              properties:
                package: {type: string}
                namespaceOverride: {type: string}
                version: {type: string}
            status:
              type: object
              properties:
                phase:
                  type: string
                  enum: [Deploying, Ready, Failed, Removing, RemovalFailed, Removed]
                reason: {type: string}
                message: {type: string}
                manualSteps:
                  description: What a person can do about a failure.
                  type: array
                  items: {type: string}
                generation:
                  description: The package's generation, which each deploy and rollback raises.
                  type: integer
                observedGeneration: {type: integer, format: int64}
                retryAttempt:
                  description: How often the current step, or the one that failed, has been tried again.
                  type: integer
                charts:
                  type: array
                  items:
                    type: object
                    properties:
                      component: {type: string}
                      namespace: {type: string}
                      release: {type: string}
                      revision: {type: integer}
                      status: {type: string}
                      dropped: {type: boolean}
                      result:
                        description: What the operation that has failed did with the chart, such as Upgraded or NotReached.
                        type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
