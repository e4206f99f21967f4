# Generated from operator/smartprop/api by `make generate`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: smartpropagationpolicies.smartprop.io
spec:
  group: smartprop.io
  scope: Namespaced
  names:
    kind: SmartPropagationPolicy
    plural: smartpropagationpolicies
    singular: smartpropagationpolicy
    shortNames:
    - spp
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].reason
    - name: Placed
      type: string
      jsonPath: .status.placed
    - name: Split
      type: string
      jsonPath: .status.split
    - name: Degraded
      type: string
      jsonPath: .status.conditions[?(@.type=='Degraded')].status
    - name: Moving
      type: string
      jsonPath: .status.conditions[?(@.type=='Moving')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Degraded-by
      type: string
      jsonPath: .status.conditions[?(@.type=='Degraded')].reason
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Splits the replicas of selected workloads across Karmada's clusters by what fits their nodes,
          and writes each split as a PropagationPolicy.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to place, and the rules for placing it.
            properties:
              resourceSelectors:
                description: The objects to propagate. Workloads are split or go whole to one cluster, and other
                  objects go to every eligible cluster.
                items:
                  description: Picks objects of one kind.
                  properties:
                    apiVersion:
                      description: The objects' API version, such as apps/v1.
                      maxLength: 253
                      minLength: 1
                      type: string
                    kind:
                      description: The objects' kind, such as Deployment.
                      maxLength: 253
                      pattern: ^[A-Z]
                      type: string
                    namespace:
                      maxLength: 253
                      type: string
                      description: Only this namespace. A namespaced policy may name only its own.
                    name:
                      maxLength: 253
                      type: string
                      description: One object's name. With no name or labels, all are picked.
                    labelSelector:
                      description: Picks by labels. Ignored beside a name.
                      properties:
                        matchLabels:
                          type: object
                          description: Labels that must have these values.
                          additionalProperties:
                            maxLength: 253
                            type: string
                        matchExpressions:
                          items:
                            description: A test of one label.
                            properties:
                              key:
                                description: The label's name.
                                maxLength: 253
                                type: string
                              operator:
                                description: How to test it.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                type: array
                                description: The values for In and NotIn.
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values; Exists and DoesNotExist take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                > 0)
                          maxItems: 64
                          type: array
                          description: Further tests of labels.
                      type: object
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: a Deployment or StatefulSet needs apiVersion apps/v1, and a Job batch/v1
                    rule: '!(self.kind in [''Deployment'', ''StatefulSet'', ''Job'']) || self.apiVersion.contains(''.'')
                      || self.apiVersion == {''Deployment'': ''apps/v1'', ''StatefulSet'': ''apps/v1'', ''Job'':
                      ''batch/v1''}[self.kind]'
                maxItems: 1000
                minItems: 1
                type: array
              placement:
                description: Where replicas may go.
                properties:
                  clusterAffinity:
                    description: The clusters to use. All, if unset.
                    properties:
                      clusterNames:
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1000
                        type: array
                        description: Only these clusters.
                      exclude:
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1000
                        type: array
                        description: Never these clusters.
                      labelSelector:
                        description: Only clusters with these labels.
                        properties:
                          matchLabels:
                            type: object
                            description: Labels that must have these values.
                            additionalProperties:
                              maxLength: 253
                              type: string
                          matchExpressions:
                            items:
                              description: A test of one label.
                              properties:
                                key:
                                  description: The label's name.
                                  maxLength: 253
                                  type: string
                                operator:
                                  description: How to test it.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 1000
                                  type: array
                                  description: The values for In and NotIn.
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                  > 0)
                            maxItems: 64
                            type: array
                            description: Further tests of labels.
                        type: object
                      fieldSelector:
                        description: Only these providers, regions or zones.
                        properties:
                          matchExpressions:
                            description: All must hold.
                            items:
                              description: A test of one of a cluster's fields.
                              properties:
                                key:
                                  description: The field of the Cluster object.
                                  enum:
                                  - provider
                                  - region
                                  - zone
                                  type: string
                                operator:
                                  description: How to test it.
                                  enum:
                                  - In
                                  - NotIn
                                  type: string
                                values:
                                  description: The values to test against.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 1000
                                  minItems: 1
                                  type: array
                              required:
                              - key
                              - operator
                              - values
                              type: object
                            maxItems: 64
                            type: array
                            default: []
                        type: object
                    type: object
                  clusterAffinities:
                    items:
                      description: A group of clusters, and those that take what it cannot hold.
                      properties:
                        clusterNames:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Only these clusters.
                        exclude:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Never these clusters.
                        labelSelector:
                          description: Only clusters with these labels.
                          properties:
                            matchLabels:
                              type: object
                              description: Labels that must have these values.
                              additionalProperties:
                                maxLength: 253
                                type: string
                            matchExpressions:
                              items:
                                description: A test of one label.
                                properties:
                                  key:
                                    description: The label's name.
                                    maxLength: 253
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    type: array
                                    description: The values for In and NotIn.
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                    > 0)
                              maxItems: 64
                              type: array
                              description: Further tests of labels.
                          type: object
                        fieldSelector:
                          description: Only these providers, regions or zones.
                          properties:
                            matchExpressions:
                              description: All must hold.
                              items:
                                description: A test of one of a cluster's fields.
                                properties:
                                  key:
                                    description: The field of the Cluster object.
                                    enum:
                                    - provider
                                    - region
                                    - zone
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    type: string
                                  values:
                                    description: The values to test against.
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    minItems: 1
                                    type: array
                                required:
                                - key
                                - operator
                                - values
                                type: object
                              maxItems: 64
                              type: array
                              default: []
                          type: object
                        affinityName:
                          description: The group's name.
                          maxLength: 32
                          minLength: 1
                          type: string
                        overflowAffinities:
                          items:
                            description: A group of clusters.
                            properties:
                              clusterNames:
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                type: array
                                description: Only these clusters.
                              exclude:
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                type: array
                                description: Never these clusters.
                              labelSelector:
                                description: Only clusters with these labels.
                                properties:
                                  matchLabels:
                                    type: object
                                    description: Labels that must have these values.
                                    additionalProperties:
                                      maxLength: 253
                                      type: string
                                  matchExpressions:
                                    items:
                                      description: A test of one label.
                                      properties:
                                        key:
                                          description: The label's name.
                                          maxLength: 253
                                          type: string
                                        operator:
                                          description: How to test it.
                                          enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                          type: string
                                        values:
                                          items:
                                            maxLength: 253
                                            type: string
                                          maxItems: 1000
                                          type: array
                                          description: The values for In and NotIn.
                                      required:
                                      - key
                                      - operator
                                      type: object
                                      x-kubernetes-validations:
                                      - message: In and NotIn need values; Exists and DoesNotExist take none
                                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                          > 0)
                                    maxItems: 64
                                    type: array
                                    description: Further tests of labels.
                                type: object
                              fieldSelector:
                                description: Only these providers, regions or zones.
                                properties:
                                  matchExpressions:
                                    description: All must hold.
                                    items:
                                      description: A test of one of a cluster's fields.
                                      properties:
                                        key:
                                          description: The field of the Cluster object.
                                          enum:
                                          - provider
                                          - region
                                          - zone
                                          type: string
                                        operator:
                                          description: How to test it.
                                          enum:
                                          - In
                                          - NotIn
                                          type: string
                                        values:
                                          description: The values to test against.
                                          items:
                                            maxLength: 253
                                            type: string
                                          maxItems: 1000
                                          minItems: 1
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      - values
                                      type: object
                                    maxItems: 64
                                    type: array
                                    default: []
                                type: object
                              affinityName:
                                description: The group's name.
                                maxLength: 32
                                minLength: 1
                                type: string
                            required:
                            - affinityName
                            type: object
                          maxItems: 8
                          type: array
                          description: Further clusters, each used once those before it are full.
                      required:
                      - affinityName
                      type: object
                    maxItems: 16
                    type: array
                    description: Groups of clusters. Replicas go to the first that holds them all.
                  allowedClusters:
                    items:
                      description: The clusters that may be used. Every part must hold.
                      properties:
                        clusterNames:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Only these clusters.
                        exclude:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Never these clusters.
                        labelSelector:
                          description: Only clusters with these labels.
                          properties:
                            matchLabels:
                              type: object
                              description: Labels that must have these values.
                              additionalProperties:
                                maxLength: 253
                                type: string
                            matchExpressions:
                              items:
                                description: A test of one label.
                                properties:
                                  key:
                                    description: The label's name.
                                    maxLength: 253
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    type: array
                                    description: The values for In and NotIn.
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                    > 0)
                              maxItems: 64
                              type: array
                              description: Further tests of labels.
                          type: object
                        fieldSelector:
                          description: Only these providers, regions or zones.
                          properties:
                            matchExpressions:
                              description: All must hold.
                              items:
                                description: A test of one of a cluster's fields.
                                properties:
                                  key:
                                    description: The field of the Cluster object.
                                    enum:
                                    - provider
                                    - region
                                    - zone
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    type: string
                                  values:
                                    description: The values to test against.
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    minItems: 1
                                    type: array
                                required:
                                - key
                                - operator
                                - values
                                type: object
                              maxItems: 64
                              type: array
                              default: []
                          type: object
                      type: object
                    maxItems: 64
                    type: array
                    description: If set, a cluster must also match one of these.
                  clusterTolerations:
                    items:
                      description: Permits a taint.
                      properties:
                        key:
                          maxLength: 253
                          type: string
                          description: The taint's key. Empty, with Exists, permits every taint.
                        operator:
                          enum:
                          - Equal
                          - Exists
                          - ''
                          type: string
                          description: Equal unless set.
                        value:
                          maxLength: 253
                          type: string
                          description: The taint's value, for Equal.
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ''
                          type: string
                          description: The taint's effect. Empty permits every effect.
                        tolerationSeconds:
                          type: integer
                          description: How long replicas stay under NoExecute.
                      type: object
                      x-kubernetes-validations:
                      - message: a toleration with no key needs operator Exists
                        rule: (has(self.key) && self.key != '') || (has(self.operator) && self.operator == 'Exists')
                    maxItems: 64
                    type: array
                    description: The cluster taints that are permitted.
                  spreadConstraints:
                    items:
                      description: How many groups of clusters hold a workload's replicas.
                      properties:
                        spreadByField:
                          enum:
                          - cluster
                          - zone
                          - region
                          - provider
                          type: string
                          description: What groups clusters. Each cluster is its own group, if this and the label
                            are unset.
                        spreadByLabel:
                          maxLength: 253
                          type: string
                          description: Groups clusters by this label's value.
                        minGroups:
                          description: The fewest groups.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                          default: 1
                        maxGroups:
                          description: The most groups. 0 sets no limit.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                          default: 0
                      type: object
                      x-kubernetes-validations:
                      - message: spreadByField and spreadByLabel contradict each other; keep one
                        rule: '!has(self.spreadByField) || !has(self.spreadByLabel)'
                      - message: 'minGroups and maxGroups contradict each other: the first is larger'
                        rule: self.maxGroups == 0 || self.minGroups <= self.maxGroups
                    maxItems: 8
                    type: array
                    description: How many clusters, zones, regions or providers each workload uses.
                  minReplicasPerCluster:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The fewest replicas of one workload in every eligible cluster, or in as many as
                      maxGroups allows.
                  maxReplicasPerCluster:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The most replicas of one workload in one cluster.
                  headroomPercent:
                    maximum: 99
                    minimum: 0
                    type: integer
                    description: The share of each cluster's CPU and RAM that is left unrequested.
                  replicaScheduling:
                    description: How replicas are divided.
                    properties:
                      replicaSchedulingType:
                        enum:
                        - Divided
                        - Duplicated
                        type: string
                        description: Only Divided.
                        x-kubernetes-validations:
                        - message: a smart policy divides replicas; smartprop convert says how many pods that would
                            leave
                          rule: self == 'Divided'
                      replicaDivisionPreference:
                        enum:
                        - Weighted
                        - Aggregated
                        type: string
                        description: Aggregated uses as few clusters as hold the replicas. Weighted is the same
                          as unset.
                      weightPreference:
                        description: What the shares follow.
                        properties:
                          dynamicWeight:
                            type: string
                            description: The same as unset.
                            enum:
                            - AvailableReplicas
                          staticWeightList:
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                            description: A field of PropagationPolicy that is refused.
                            x-kubernetes-validations:
                            - message: smartprop chooses the weights; smartprop convert keeps the clusters that
                                these name
                              rule: 'false'
                        type: object
                    type: object
                  workloadAffinity:
                    description: Keeps workloads of a namespace in the same clusters, or out of each other's.
                    properties:
                      affinity:
                        description: Each cluster that runs any of a group runs all.
                        properties:
                          groupByLabelKey:
                            description: The label, on the workload itself.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: No two of a group share a cluster.
                        properties:
                          groupByLabelKey:
                            description: The label, on the workload itself.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'affinity and antiAffinity contradict each other: they have the same groupByLabelKey'
                      rule: '!has(self.affinity) || !has(self.antiAffinity) || self.affinity.groupByLabelKey !=
                        self.antiAffinity.groupByLabelKey'
                type: object
                x-kubernetes-validations:
                - message: clusterAffinity and clusterAffinities contradict each other; keep one
                  rule: '!has(self.clusterAffinity) || !has(self.clusterAffinities)'
                - message: 'minReplicasPerCluster and maxReplicasPerCluster contradict each other: the first is
                    larger'
                  rule: '!has(self.minReplicasPerCluster) || !has(self.maxReplicasPerCluster) || self.minReplicasPerCluster
                    <= self.maxReplicasPerCluster'
                default: {}
              objective:
                description: 'The aim once pods fit: even CPU and RAM load, the fewest nodes, or the lowest price.'
                enum:
                - Balance
                - Consolidate
                - Cost
                type: string
                default: Balance
              priority:
                description: Higher goes first when room is short, and wins a workload that no policy holds yet.
                maximum: 2147483647
                minimum: -2147483647
                type: integer
                default: 0
              mode:
                description: Recommend shows the split in the status and writes no PropagationPolicy.
                enum:
                - Enforce
                - Recommend
                type: string
                default: Enforce
              suspend:
                description: Freezes the generated policies as they are.
                type: boolean
                default: false
              adoptDuplicated:
                description: Takes over a workload that is Duplicated over several clusters, stopping pods.
                type: boolean
                default: false
              failoverAfterSeconds:
                description: How long a cluster may be not Ready before its replicas start elsewhere.
                maximum: 2147483647
                minimum: 0
                type: integer
                default: 300
              stateful:
                description: What may happen to workloads that have volumes.
                properties:
                  divide:
                    description: Split them across clusters, each with its own volumes.
                    type: boolean
                    default: false
                  move:
                    description: Move them like Deployments. Their volumes do not follow.
                    type: boolean
                    default: false
                type: object
                default: {}
              moves:
                description: How running replicas move.
                properties:
                  maxSurge:
                    description: The most replicas that one step starts before it stops as many old ones. 25% if
                      unset, rounded up. With 0, old replicas stop first.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, or a percentage from 0% to 100%
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  maxUnavailable:
                    description: Where old replicas must stop first, the most of a workload that may be unready.
                      A percentage rounds up. Only 100% lets the last ready replica stop.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, or a percentage from 0% to 100%
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                    default: 25%
                  readyTimeoutSeconds:
                    description: A step whose replicas are not ready by then is undone.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    default: 600
                  cooldownSeconds:
                    description: The pause after a rebalance or an undone step, and how long a cluster that failed
                      to start replicas is first avoided.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    default: 600
                type: object
                default: {}
              rebalance:
                description: Whether running replicas move unasked.
                properties:
                  enabled:
                    description: Whether to rebalance.
                    type: boolean
                    default: false
                  minGainPoints:
                    description: The least gain in the objective, in percentage points, worth a set of moves.
                    exclusiveMinimum: true
                    maximum: 100
                    type: number
                    minimum: 0
                    default: 1
                  stableSeconds:
                    description: How long a gain must last, and a cluster be Ready, before replicas move.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    default: 1800
                type: object
                default: {}
              profile:
                description: What one replica uses. Learned from Prometheus, if unset.
                properties:
                  cpu:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Cores.
                  memory:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Bytes of working set.
                  disk:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Bytes read and written in a second.
                  network:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Bytes sent and received in a second.
                  hourlyPercent:
                    items:
                      maximum: 100
                      minimum: 0
                      type: integer
                    maxItems: 24
                    minItems: 24
                    type: array
                    description: CPU, disk and network use in each hour from 00:00 UTC, in percent of the busiest.
                type: object
              peakCeilingPercent:
                maximum: 1000
                minimum: 1
                type: integer
                description: A node's predicted peak above this share of any resource is penalised. 90, if unset
                  and any workload has a profile.
              jobs:
                description: How Jobs are queued.
                properties:
                  expectedSeconds:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: How long a Job runs at speed 1. Learned from earlier runs, if unset.
                type: object
              propagateDeps:
                description: Karmada also propagates what a workload refers to.
                type: boolean
                default: false
              conflictResolution:
                description: What Karmada does when a member already has the object.
                enum:
                - Abort
                - Overwrite
                type: string
                default: Abort
              dependentOverrides:
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                description: OverridePolicies that must exist before Karmada propagates.
              schedulePriority:
                description: Passed to Karmada's scheduler.
                properties:
                  priorityClassSource:
                    description: The kind of priority class.
                    type: string
                    enum:
                    - KubePriorityClass
                  priorityClassName:
                    description: The name of a PriorityClass on the control plane.
                    maxLength: 253
                    type: string
                required:
                - priorityClassSource
                - priorityClassName
                type: object
              suspension:
                description: Holds back updates to the members.
                properties:
                  dispatching:
                    type: boolean
                    description: Holds every cluster.
                  dispatchingOnClusters:
                    description: Holds some clusters.
                    properties:
                      clusterNames:
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1000
                        type: array
                        description: Their names.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set dispatching or dispatchingOnClusters, not both
                  rule: '!(has(self.dispatching) && self.dispatching && has(self.dispatchingOnClusters))'
              schedulerName:
                maxLength: 253
                type: string
                description: The karmada-scheduler for policies that are generated from now on.
              preemption:
                enum:
                - Never
                - Always
                type: string
                description: With Always, Karmada hands over workloads that a lower policy holds, if it can.
              association:
                type: boolean
                description: Passed on. Karmada has deprecated it.
              preserveResourcesOnDeletion:
                type: boolean
                description: Only false.
                x-kubernetes-validations:
                - message: this would leave unmanaged pods in clusters that a split drops
                  rule: '!self'
              activationPreference:
                type: string
                description: With Lazy, a change of placement moves a workload only once that next changes.
                enum:
                - Lazy
              failover:
                description: What happens when replicas or clusters fail.
                properties:
                  application:
                    description: Moves replicas that stay unready in a cluster that is Ready.
                    properties:
                      purgeMode:
                        maxLength: 253
                        type: string
                        description: Only Gracefully.
                        x-kubernetes-validations:
                        - message: only Gracefully; to stop old pods first, set moves.maxSurge to 0
                          rule: self == 'Gracefully'
                      statePreservation:
                        type: object
                        description: A field of PropagationPolicy that is refused.
                        x-kubernetes-validations:
                        - message: 'delete statePreservation: only Karmada''s own eviction can carry state along'
                          rule: 'false'
                        x-kubernetes-preserve-unknown-fields: true
                      decisionConditions:
                        description: When replicas count as failed.
                        properties:
                          tolerationSeconds:
                            description: How long they may be unready.
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                            default: 300
                        type: object
                        default: {}
                      gracePeriodSeconds:
                        type: integer
                        description: A field of PropagationPolicy that is refused.
                        x-kubernetes-validations:
                        - message: 'delete gracePeriodSeconds: a step waits for moves.readyTimeoutSeconds'
                          rule: 'false'
                    type: object
                  cluster:
                    description: 'Changes nothing: a lost cluster is always failed over, after failoverAfterSeconds.'
                    properties:
                      purgeMode:
                        maxLength: 253
                        type: string
                        description: Only Gracefully.
                        x-kubernetes-validations:
                        - message: only Gracefully; to stop old pods first, set moves.maxSurge to 0
                          rule: self == 'Gracefully'
                      statePreservation:
                        type: object
                        description: A field of PropagationPolicy that is refused.
                        x-kubernetes-validations:
                        - message: 'delete statePreservation: only Karmada''s own eviction can carry state along'
                          rule: 'false'
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
            required:
            - resourceSelectors
            type: object
          status:
            description: What smartprop decided, and whether Karmada has it.
            properties:
              observedGeneration:
                type: integer
                description: The generation that was last planned.
              conditions:
                items:
                  description: One aspect of the policy's state.
                  properties:
                    type:
                      description: Ready, Degraded or Moving.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The main cause, as one word.
                      type: string
                    message:
                      description: The causes, and what to do.
                      type: string
                    observedGeneration:
                      description: The generation of the policy that this describes.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                description: Ready, Degraded and Moving.
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              placed:
                type: string
                description: Replicas with room to run, of all selected.
              split:
                type: string
                description: Replicas by cluster, over all selected workloads.
              sources:
                type: object
                description: 'The eligible clusters by where their data comes from: memberApi, prometheus or summary.'
                additionalProperties:
                  items:
                    type: string
                  type: array
              uncontested:
                items:
                  type: string
                type: array
                description: The selected kinds of workload, while no other policy competes for them. An admission
                  rule makes a newcomer wait for the intake.
              jobHistory:
                description: Learned durations of Jobs.
                properties:
                  families:
                    description: By the Jobs' name, less its generated ending.
                    type: object
                    additionalProperties:
                      description: How long the Jobs of one family have run.
                      properties:
                        seconds:
                          description: The recent mean, at speed 1.
                          type: number
                        runs:
                          description: The runs behind that mean, up to 100.
                          type: integer
                      required:
                      - seconds
                      - runs
                      type: object
                  until:
                    description: When the last Job that was counted finished, in Unix seconds.
                    type: integer
                required:
                - families
                - until
                type: object
              workloads:
                items:
                  description: Where one workload's replicas go.
                  properties:
                    namespace:
                      type: string
                      description: The workload's namespace, for a cluster-scoped policy.
                    kind:
                      description: Its kind, with the group if Kubernetes has another kind of that name.
                      type: string
                    name:
                      description: The workload's name.
                      type: string
                    replicas:
                      description: The replicas that the workload asks for.
                      type: integer
                    split:
                      description: Replicas by cluster.
                      type: object
                      additionalProperties:
                        type: integer
                    unplaced:
                      description: Replicas that have no room to start, or that a member refuses.
                      type: integer
                    reason:
                      description: Placed, or why not. A Job may also be Suspended or Finished.
                      type: string
                    target:
                      type: object
                      description: The split that a rebalance is heading for.
                      additionalProperties:
                        type: integer
                    profile:
                      description: What one replica is expected to use.
                      properties:
                        cpu:
                          x-kubernetes-int-or-string: true
                          description: Cores.
                        memory:
                          x-kubernetes-int-or-string: true
                          description: Bytes of working set.
                        disk:
                          x-kubernetes-int-or-string: true
                          description: Bytes read and written in a second.
                        network:
                          x-kubernetes-int-or-string: true
                          description: Bytes sent and received in a second.
                        hourlyPercent:
                          items:
                            maximum: 100
                            minimum: 0
                            type: integer
                          maxItems: 24
                          minItems: 24
                          type: array
                          description: CPU, disk and network use in each hour from 00:00 UTC, in percent of the
                            busiest.
                        origin:
                          description: Declared, Learned, or Requests while there is too little history.
                          enum:
                          - Declared
                          - Learned
                          - Requests
                          type: string
                      required:
                      - origin
                      type: object
                    queue:
                      description: For a Job that waits.
                      properties:
                        place:
                          description: Its place among all waiting Jobs of the fleet, from 1.
                          type: integer
                        waitsFor:
                          description: NoRoom, NoQuota, RoomReserved or NeverFits.
                          type: string
                      required:
                      - place
                      - waitsFor
                      type: object
                    unverified:
                      items:
                        type: string
                      type: array
                      description: Rules of the pods that are assumed to hold.
                  required:
                  - kind
                  - name
                  - replicas
                  - split
                  - unplaced
                  - reason
                  type: object
                type: array
                description: Up to 100 selected workloads, those with a problem first.
            type: object
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustersmartpropagationpolicies.smartprop.io
spec:
  group: smartprop.io
  scope: Cluster
  names:
    kind: ClusterSmartPropagationPolicy
    plural: clustersmartpropagationpolicies
    singular: clustersmartpropagationpolicy
    shortNames:
    - cspp
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].status
    - name: Reason
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].reason
    - name: Placed
      type: string
      jsonPath: .status.placed
    - name: Split
      type: string
      jsonPath: .status.split
    - name: Degraded
      type: string
      jsonPath: .status.conditions[?(@.type=='Degraded')].status
    - name: Moving
      type: string
      jsonPath: .status.conditions[?(@.type=='Moving')].status
    - name: Age
      type: date
      jsonPath: .metadata.creationTimestamp
    - name: Degraded-by
      type: string
      jsonPath: .status.conditions[?(@.type=='Degraded')].reason
      priority: 1
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=='Ready')].message
      priority: 1
    schema:
      openAPIV3Schema:
        type: object
        description: Splits the replicas of selected workloads across Karmada's clusters by what fits their nodes,
          and writes each split as a PropagationPolicy.
        required:
        - spec
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to place, in which namespaces, and the rules for placing it.
            properties:
              resourceSelectors:
                description: The objects to propagate. Workloads are split or go whole to one cluster, and other
                  objects go to every eligible cluster.
                items:
                  description: Picks objects of one kind.
                  properties:
                    apiVersion:
                      description: The objects' API version, such as apps/v1.
                      maxLength: 253
                      minLength: 1
                      type: string
                    kind:
                      description: The objects' kind, such as Deployment.
                      maxLength: 253
                      pattern: ^[A-Z]
                      type: string
                    namespace:
                      maxLength: 253
                      type: string
                      description: Only this namespace. A namespaced policy may name only its own.
                    name:
                      maxLength: 253
                      type: string
                      description: One object's name. With no name or labels, all are picked.
                    labelSelector:
                      description: Picks by labels. Ignored beside a name.
                      properties:
                        matchLabels:
                          type: object
                          description: Labels that must have these values.
                          additionalProperties:
                            maxLength: 253
                            type: string
                        matchExpressions:
                          items:
                            description: A test of one label.
                            properties:
                              key:
                                description: The label's name.
                                maxLength: 253
                                type: string
                              operator:
                                description: How to test it.
                                enum:
                                - In
                                - NotIn
                                - Exists
                                - DoesNotExist
                                type: string
                              values:
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                type: array
                                description: The values for In and NotIn.
                            required:
                            - key
                            - operator
                            type: object
                            x-kubernetes-validations:
                            - message: In and NotIn need values; Exists and DoesNotExist take none
                              rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                > 0)
                          maxItems: 64
                          type: array
                          description: Further tests of labels.
                      type: object
                  required:
                  - apiVersion
                  - kind
                  type: object
                  x-kubernetes-validations:
                  - message: a Deployment or StatefulSet needs apiVersion apps/v1, and a Job batch/v1
                    rule: '!(self.kind in [''Deployment'', ''StatefulSet'', ''Job'']) || self.apiVersion.contains(''.'')
                      || self.apiVersion == {''Deployment'': ''apps/v1'', ''StatefulSet'': ''apps/v1'', ''Job'':
                      ''batch/v1''}[self.kind]'
                maxItems: 1000
                minItems: 1
                type: array
              placement:
                description: Where replicas may go.
                properties:
                  clusterAffinity:
                    description: The clusters to use. All, if unset.
                    properties:
                      clusterNames:
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1000
                        type: array
                        description: Only these clusters.
                      exclude:
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1000
                        type: array
                        description: Never these clusters.
                      labelSelector:
                        description: Only clusters with these labels.
                        properties:
                          matchLabels:
                            type: object
                            description: Labels that must have these values.
                            additionalProperties:
                              maxLength: 253
                              type: string
                          matchExpressions:
                            items:
                              description: A test of one label.
                              properties:
                                key:
                                  description: The label's name.
                                  maxLength: 253
                                  type: string
                                operator:
                                  description: How to test it.
                                  enum:
                                  - In
                                  - NotIn
                                  - Exists
                                  - DoesNotExist
                                  type: string
                                values:
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 1000
                                  type: array
                                  description: The values for In and NotIn.
                              required:
                              - key
                              - operator
                              type: object
                              x-kubernetes-validations:
                              - message: In and NotIn need values; Exists and DoesNotExist take none
                                rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                  > 0)
                            maxItems: 64
                            type: array
                            description: Further tests of labels.
                        type: object
                      fieldSelector:
                        description: Only these providers, regions or zones.
                        properties:
                          matchExpressions:
                            description: All must hold.
                            items:
                              description: A test of one of a cluster's fields.
                              properties:
                                key:
                                  description: The field of the Cluster object.
                                  enum:
                                  - provider
                                  - region
                                  - zone
                                  type: string
                                operator:
                                  description: How to test it.
                                  enum:
                                  - In
                                  - NotIn
                                  type: string
                                values:
                                  description: The values to test against.
                                  items:
                                    maxLength: 253
                                    type: string
                                  maxItems: 1000
                                  minItems: 1
                                  type: array
                              required:
                              - key
                              - operator
                              - values
                              type: object
                            maxItems: 64
                            type: array
                            default: []
                        type: object
                    type: object
                  clusterAffinities:
                    items:
                      description: A group of clusters, and those that take what it cannot hold.
                      properties:
                        clusterNames:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Only these clusters.
                        exclude:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Never these clusters.
                        labelSelector:
                          description: Only clusters with these labels.
                          properties:
                            matchLabels:
                              type: object
                              description: Labels that must have these values.
                              additionalProperties:
                                maxLength: 253
                                type: string
                            matchExpressions:
                              items:
                                description: A test of one label.
                                properties:
                                  key:
                                    description: The label's name.
                                    maxLength: 253
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    type: array
                                    description: The values for In and NotIn.
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                    > 0)
                              maxItems: 64
                              type: array
                              description: Further tests of labels.
                          type: object
                        fieldSelector:
                          description: Only these providers, regions or zones.
                          properties:
                            matchExpressions:
                              description: All must hold.
                              items:
                                description: A test of one of a cluster's fields.
                                properties:
                                  key:
                                    description: The field of the Cluster object.
                                    enum:
                                    - provider
                                    - region
                                    - zone
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    type: string
                                  values:
                                    description: The values to test against.
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    minItems: 1
                                    type: array
                                required:
                                - key
                                - operator
                                - values
                                type: object
                              maxItems: 64
                              type: array
                              default: []
                          type: object
                        affinityName:
                          description: The group's name.
                          maxLength: 32
                          minLength: 1
                          type: string
                        overflowAffinities:
                          items:
                            description: A group of clusters.
                            properties:
                              clusterNames:
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                type: array
                                description: Only these clusters.
                              exclude:
                                items:
                                  maxLength: 253
                                  type: string
                                maxItems: 1000
                                type: array
                                description: Never these clusters.
                              labelSelector:
                                description: Only clusters with these labels.
                                properties:
                                  matchLabels:
                                    type: object
                                    description: Labels that must have these values.
                                    additionalProperties:
                                      maxLength: 253
                                      type: string
                                  matchExpressions:
                                    items:
                                      description: A test of one label.
                                      properties:
                                        key:
                                          description: The label's name.
                                          maxLength: 253
                                          type: string
                                        operator:
                                          description: How to test it.
                                          enum:
                                          - In
                                          - NotIn
                                          - Exists
                                          - DoesNotExist
                                          type: string
                                        values:
                                          items:
                                            maxLength: 253
                                            type: string
                                          maxItems: 1000
                                          type: array
                                          description: The values for In and NotIn.
                                      required:
                                      - key
                                      - operator
                                      type: object
                                      x-kubernetes-validations:
                                      - message: In and NotIn need values; Exists and DoesNotExist take none
                                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                          > 0)
                                    maxItems: 64
                                    type: array
                                    description: Further tests of labels.
                                type: object
                              fieldSelector:
                                description: Only these providers, regions or zones.
                                properties:
                                  matchExpressions:
                                    description: All must hold.
                                    items:
                                      description: A test of one of a cluster's fields.
                                      properties:
                                        key:
                                          description: The field of the Cluster object.
                                          enum:
                                          - provider
                                          - region
                                          - zone
                                          type: string
                                        operator:
                                          description: How to test it.
                                          enum:
                                          - In
                                          - NotIn
                                          type: string
                                        values:
                                          description: The values to test against.
                                          items:
                                            maxLength: 253
                                            type: string
                                          maxItems: 1000
                                          minItems: 1
                                          type: array
                                      required:
                                      - key
                                      - operator
                                      - values
                                      type: object
                                    maxItems: 64
                                    type: array
                                    default: []
                                type: object
                              affinityName:
                                description: The group's name.
                                maxLength: 32
                                minLength: 1
                                type: string
                            required:
                            - affinityName
                            type: object
                          maxItems: 8
                          type: array
                          description: Further clusters, each used once those before it are full.
                      required:
                      - affinityName
                      type: object
                    maxItems: 16
                    type: array
                    description: Groups of clusters. Replicas go to the first that holds them all.
                  allowedClusters:
                    items:
                      description: The clusters that may be used. Every part must hold.
                      properties:
                        clusterNames:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Only these clusters.
                        exclude:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: Never these clusters.
                        labelSelector:
                          description: Only clusters with these labels.
                          properties:
                            matchLabels:
                              type: object
                              description: Labels that must have these values.
                              additionalProperties:
                                maxLength: 253
                                type: string
                            matchExpressions:
                              items:
                                description: A test of one label.
                                properties:
                                  key:
                                    description: The label's name.
                                    maxLength: 253
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    - Exists
                                    - DoesNotExist
                                    type: string
                                  values:
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    type: array
                                    description: The values for In and NotIn.
                                required:
                                - key
                                - operator
                                type: object
                                x-kubernetes-validations:
                                - message: In and NotIn need values; Exists and DoesNotExist take none
                                  rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values)
                                    > 0)
                              maxItems: 64
                              type: array
                              description: Further tests of labels.
                          type: object
                        fieldSelector:
                          description: Only these providers, regions or zones.
                          properties:
                            matchExpressions:
                              description: All must hold.
                              items:
                                description: A test of one of a cluster's fields.
                                properties:
                                  key:
                                    description: The field of the Cluster object.
                                    enum:
                                    - provider
                                    - region
                                    - zone
                                    type: string
                                  operator:
                                    description: How to test it.
                                    enum:
                                    - In
                                    - NotIn
                                    type: string
                                  values:
                                    description: The values to test against.
                                    items:
                                      maxLength: 253
                                      type: string
                                    maxItems: 1000
                                    minItems: 1
                                    type: array
                                required:
                                - key
                                - operator
                                - values
                                type: object
                              maxItems: 64
                              type: array
                              default: []
                          type: object
                      type: object
                    maxItems: 64
                    type: array
                    description: If set, a cluster must also match one of these.
                  clusterTolerations:
                    items:
                      description: Permits a taint.
                      properties:
                        key:
                          maxLength: 253
                          type: string
                          description: The taint's key. Empty, with Exists, permits every taint.
                        operator:
                          enum:
                          - Equal
                          - Exists
                          - ''
                          type: string
                          description: Equal unless set.
                        value:
                          maxLength: 253
                          type: string
                          description: The taint's value, for Equal.
                        effect:
                          enum:
                          - NoSchedule
                          - PreferNoSchedule
                          - NoExecute
                          - ''
                          type: string
                          description: The taint's effect. Empty permits every effect.
                        tolerationSeconds:
                          type: integer
                          description: How long replicas stay under NoExecute.
                      type: object
                      x-kubernetes-validations:
                      - message: a toleration with no key needs operator Exists
                        rule: (has(self.key) && self.key != '') || (has(self.operator) && self.operator == 'Exists')
                    maxItems: 64
                    type: array
                    description: The cluster taints that are permitted.
                  spreadConstraints:
                    items:
                      description: How many groups of clusters hold a workload's replicas.
                      properties:
                        spreadByField:
                          enum:
                          - cluster
                          - zone
                          - region
                          - provider
                          type: string
                          description: What groups clusters. Each cluster is its own group, if this and the label
                            are unset.
                        spreadByLabel:
                          maxLength: 253
                          type: string
                          description: Groups clusters by this label's value.
                        minGroups:
                          description: The fewest groups.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                          default: 1
                        maxGroups:
                          description: The most groups. 0 sets no limit.
                          maximum: 2147483647
                          minimum: 0
                          type: integer
                          default: 0
                      type: object
                      x-kubernetes-validations:
                      - message: spreadByField and spreadByLabel contradict each other; keep one
                        rule: '!has(self.spreadByField) || !has(self.spreadByLabel)'
                      - message: 'minGroups and maxGroups contradict each other: the first is larger'
                        rule: self.maxGroups == 0 || self.minGroups <= self.maxGroups
                    maxItems: 8
                    type: array
                    description: How many clusters, zones, regions or providers each workload uses.
                  minReplicasPerCluster:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The fewest replicas of one workload in every eligible cluster, or in as many as
                      maxGroups allows.
                  maxReplicasPerCluster:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: The most replicas of one workload in one cluster.
                  headroomPercent:
                    maximum: 99
                    minimum: 0
                    type: integer
                    description: The share of each cluster's CPU and RAM that is left unrequested.
                  replicaScheduling:
                    description: How replicas are divided.
                    properties:
                      replicaSchedulingType:
                        enum:
                        - Divided
                        - Duplicated
                        type: string
                        description: Only Divided.
                        x-kubernetes-validations:
                        - message: a smart policy divides replicas; smartprop convert says how many pods that would
                            leave
                          rule: self == 'Divided'
                      replicaDivisionPreference:
                        enum:
                        - Weighted
                        - Aggregated
                        type: string
                        description: Aggregated uses as few clusters as hold the replicas. Weighted is the same
                          as unset.
                      weightPreference:
                        description: What the shares follow.
                        properties:
                          dynamicWeight:
                            type: string
                            description: The same as unset.
                            enum:
                            - AvailableReplicas
                          staticWeightList:
                            items:
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            type: array
                            description: A field of PropagationPolicy that is refused.
                            x-kubernetes-validations:
                            - message: smartprop chooses the weights; smartprop convert keeps the clusters that
                                these name
                              rule: 'false'
                        type: object
                    type: object
                  workloadAffinity:
                    description: Keeps workloads of a namespace in the same clusters, or out of each other's.
                    properties:
                      affinity:
                        description: Each cluster that runs any of a group runs all.
                        properties:
                          groupByLabelKey:
                            description: The label, on the workload itself.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                      antiAffinity:
                        description: No two of a group share a cluster.
                        properties:
                          groupByLabelKey:
                            description: The label, on the workload itself.
                            maxLength: 317
                            pattern: ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                            type: string
                        required:
                        - groupByLabelKey
                        type: object
                    type: object
                    x-kubernetes-validations:
                    - message: 'affinity and antiAffinity contradict each other: they have the same groupByLabelKey'
                      rule: '!has(self.affinity) || !has(self.antiAffinity) || self.affinity.groupByLabelKey !=
                        self.antiAffinity.groupByLabelKey'
                type: object
                x-kubernetes-validations:
                - message: clusterAffinity and clusterAffinities contradict each other; keep one
                  rule: '!has(self.clusterAffinity) || !has(self.clusterAffinities)'
                - message: 'minReplicasPerCluster and maxReplicasPerCluster contradict each other: the first is
                    larger'
                  rule: '!has(self.minReplicasPerCluster) || !has(self.maxReplicasPerCluster) || self.minReplicasPerCluster
                    <= self.maxReplicasPerCluster'
                default: {}
              objective:
                description: 'The aim once pods fit: even CPU and RAM load, the fewest nodes, or the lowest price.'
                enum:
                - Balance
                - Consolidate
                - Cost
                type: string
                default: Balance
              priority:
                description: Higher goes first when room is short, and wins a workload that no policy holds yet.
                maximum: 2147483647
                minimum: -2147483647
                type: integer
                default: 0
              mode:
                description: Recommend shows the split in the status and writes no PropagationPolicy.
                enum:
                - Enforce
                - Recommend
                type: string
                default: Enforce
              suspend:
                description: Freezes the generated policies as they are.
                type: boolean
                default: false
              adoptDuplicated:
                description: Takes over a workload that is Duplicated over several clusters, stopping pods.
                type: boolean
                default: false
              failoverAfterSeconds:
                description: How long a cluster may be not Ready before its replicas start elsewhere.
                maximum: 2147483647
                minimum: 0
                type: integer
                default: 300
              stateful:
                description: What may happen to workloads that have volumes.
                properties:
                  divide:
                    description: Split them across clusters, each with its own volumes.
                    type: boolean
                    default: false
                  move:
                    description: Move them like Deployments. Their volumes do not follow.
                    type: boolean
                    default: false
                type: object
                default: {}
              moves:
                description: How running replicas move.
                properties:
                  maxSurge:
                    description: The most replicas that one step starts before it stops as many old ones. 25% if
                      unset, rounded up. With 0, old replicas stop first.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, or a percentage from 0% to 100%
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                  maxUnavailable:
                    description: Where old replicas must stop first, the most of a workload that may be unready.
                      A percentage rounds up. Only 100% lets the last ready replica stop.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a count, or a percentage from 0% to 100%
                      rule: 'type(self) == int ? self >= 0 : self.matches(''^(100|[1-9]?[0-9])%$'')'
                    default: 25%
                  readyTimeoutSeconds:
                    description: A step whose replicas are not ready by then is undone.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    default: 600
                  cooldownSeconds:
                    description: The pause after a rebalance or an undone step, and how long a cluster that failed
                      to start replicas is first avoided.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    default: 600
                type: object
                default: {}
              rebalance:
                description: Whether running replicas move unasked.
                properties:
                  enabled:
                    description: Whether to rebalance.
                    type: boolean
                    default: false
                  minGainPoints:
                    description: The least gain in the objective, in percentage points, worth a set of moves.
                    exclusiveMinimum: true
                    maximum: 100
                    type: number
                    minimum: 0
                    default: 1
                  stableSeconds:
                    description: How long a gain must last, and a cluster be Ready, before replicas move.
                    maximum: 2147483647
                    minimum: 0
                    type: integer
                    default: 1800
                type: object
                default: {}
              profile:
                description: What one replica uses. Learned from Prometheus, if unset.
                properties:
                  cpu:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Cores.
                  memory:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Bytes of working set.
                  disk:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Bytes read and written in a second.
                  network:
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: must be a quantity such as 250m, 2 or 512Mi
                      rule: 'type(self) == int ? self >= 0 && self < 1000000000000000 : self.matches(''^[0-9]{1,15}([.][0-9]{1,9})?([KMGT]i|[mkMGT])?$'')'
                    description: Bytes sent and received in a second.
                  hourlyPercent:
                    items:
                      maximum: 100
                      minimum: 0
                      type: integer
                    maxItems: 24
                    minItems: 24
                    type: array
                    description: CPU, disk and network use in each hour from 00:00 UTC, in percent of the busiest.
                type: object
              peakCeilingPercent:
                maximum: 1000
                minimum: 1
                type: integer
                description: A node's predicted peak above this share of any resource is penalised. 90, if unset
                  and any workload has a profile.
              jobs:
                description: How Jobs are queued.
                properties:
                  expectedSeconds:
                    maximum: 2147483647
                    minimum: 1
                    type: integer
                    description: How long a Job runs at speed 1. Learned from earlier runs, if unset.
                type: object
              propagateDeps:
                description: Karmada also propagates what a workload refers to.
                type: boolean
                default: false
              conflictResolution:
                description: What Karmada does when a member already has the object.
                enum:
                - Abort
                - Overwrite
                type: string
                default: Abort
              dependentOverrides:
                items:
                  maxLength: 253
                  type: string
                maxItems: 64
                type: array
                description: OverridePolicies that must exist before Karmada propagates.
              schedulePriority:
                description: Passed to Karmada's scheduler.
                properties:
                  priorityClassSource:
                    description: The kind of priority class.
                    type: string
                    enum:
                    - KubePriorityClass
                  priorityClassName:
                    description: The name of a PriorityClass on the control plane.
                    maxLength: 253
                    type: string
                required:
                - priorityClassSource
                - priorityClassName
                type: object
              suspension:
                description: Holds back updates to the members.
                properties:
                  dispatching:
                    type: boolean
                    description: Holds every cluster.
                  dispatchingOnClusters:
                    description: Holds some clusters.
                    properties:
                      clusterNames:
                        items:
                          maxLength: 253
                          type: string
                        maxItems: 1000
                        type: array
                        description: Their names.
                    type: object
                type: object
                x-kubernetes-validations:
                - message: set dispatching or dispatchingOnClusters, not both
                  rule: '!(has(self.dispatching) && self.dispatching && has(self.dispatchingOnClusters))'
              schedulerName:
                maxLength: 253
                type: string
                description: The karmada-scheduler for policies that are generated from now on.
              preemption:
                enum:
                - Never
                - Always
                type: string
                description: With Always, Karmada hands over workloads that a lower policy holds, if it can.
              association:
                type: boolean
                description: Passed on. Karmada has deprecated it.
              preserveResourcesOnDeletion:
                type: boolean
                description: Only false.
                x-kubernetes-validations:
                - message: this would leave unmanaged pods in clusters that a split drops
                  rule: '!self'
              activationPreference:
                type: string
                description: With Lazy, a change of placement moves a workload only once that next changes.
                enum:
                - Lazy
              failover:
                description: What happens when replicas or clusters fail.
                properties:
                  application:
                    description: Moves replicas that stay unready in a cluster that is Ready.
                    properties:
                      purgeMode:
                        maxLength: 253
                        type: string
                        description: Only Gracefully.
                        x-kubernetes-validations:
                        - message: only Gracefully; to stop old pods first, set moves.maxSurge to 0
                          rule: self == 'Gracefully'
                      statePreservation:
                        type: object
                        description: A field of PropagationPolicy that is refused.
                        x-kubernetes-validations:
                        - message: 'delete statePreservation: only Karmada''s own eviction can carry state along'
                          rule: 'false'
                        x-kubernetes-preserve-unknown-fields: true
                      decisionConditions:
                        description: When replicas count as failed.
                        properties:
                          tolerationSeconds:
                            description: How long they may be unready.
                            maximum: 2147483647
                            minimum: 0
                            type: integer
                            default: 300
                        type: object
                        default: {}
                      gracePeriodSeconds:
                        type: integer
                        description: A field of PropagationPolicy that is refused.
                        x-kubernetes-validations:
                        - message: 'delete gracePeriodSeconds: a step waits for moves.readyTimeoutSeconds'
                          rule: 'false'
                    type: object
                  cluster:
                    description: 'Changes nothing: a lost cluster is always failed over, after failoverAfterSeconds.'
                    properties:
                      purgeMode:
                        maxLength: 253
                        type: string
                        description: Only Gracefully.
                        x-kubernetes-validations:
                        - message: only Gracefully; to stop old pods first, set moves.maxSurge to 0
                          rule: self == 'Gracefully'
                      statePreservation:
                        type: object
                        description: A field of PropagationPolicy that is refused.
                        x-kubernetes-validations:
                        - message: 'delete statePreservation: only Karmada''s own eviction can carry state along'
                          rule: 'false'
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
              namespaceSelector:
                description: The namespaces to act in, by their labels. All, if unset.
                properties:
                  matchLabels:
                    type: object
                    description: Labels that must have these values.
                    additionalProperties:
                      maxLength: 253
                      type: string
                  matchExpressions:
                    items:
                      description: A test of one label.
                      properties:
                        key:
                          description: The label's name.
                          maxLength: 253
                          type: string
                        operator:
                          description: How to test it.
                          enum:
                          - In
                          - NotIn
                          - Exists
                          - DoesNotExist
                          type: string
                        values:
                          items:
                            maxLength: 253
                            type: string
                          maxItems: 1000
                          type: array
                          description: The values for In and NotIn.
                      required:
                      - key
                      - operator
                      type: object
                      x-kubernetes-validations:
                      - message: In and NotIn need values; Exists and DoesNotExist take none
                        rule: (self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)
                    maxItems: 64
                    type: array
                    description: Further tests of labels.
                type: object
            required:
            - resourceSelectors
            type: object
          status:
            description: What smartprop decided, and whether Karmada has it.
            properties:
              observedGeneration:
                type: integer
                description: The generation that was last planned.
              conditions:
                items:
                  description: One aspect of the policy's state.
                  properties:
                    type:
                      description: Ready, Degraded or Moving.
                      type: string
                    status:
                      description: Whether it holds.
                      enum:
                      - 'True'
                      - 'False'
                      type: string
                    reason:
                      description: The main cause, as one word.
                      type: string
                    message:
                      description: The causes, and what to do.
                      type: string
                    observedGeneration:
                      description: The generation of the policy that this describes.
                      type: integer
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                  required:
                  - type
                  - status
                  - reason
                  - message
                  - observedGeneration
                  - lastTransitionTime
                  type: object
                type: array
                description: Ready, Degraded and Moving.
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              placed:
                type: string
                description: Replicas with room to run, of all selected.
              split:
                type: string
                description: Replicas by cluster, over all selected workloads.
              sources:
                type: object
                description: 'The eligible clusters by where their data comes from: memberApi, prometheus or summary.'
                additionalProperties:
                  items:
                    type: string
                  type: array
              uncontested:
                items:
                  type: string
                type: array
                description: The selected kinds of workload, while no other policy competes for them. An admission
                  rule makes a newcomer wait for the intake.
              jobHistory:
                description: Learned durations of Jobs.
                properties:
                  families:
                    description: By the Jobs' name, less its generated ending.
                    type: object
                    additionalProperties:
                      description: How long the Jobs of one family have run.
                      properties:
                        seconds:
                          description: The recent mean, at speed 1.
                          type: number
                        runs:
                          description: The runs behind that mean, up to 100.
                          type: integer
                      required:
                      - seconds
                      - runs
                      type: object
                  until:
                    description: When the last Job that was counted finished, in Unix seconds.
                    type: integer
                required:
                - families
                - until
                type: object
              workloads:
                items:
                  description: Where one workload's replicas go.
                  properties:
                    namespace:
                      type: string
                      description: The workload's namespace, for a cluster-scoped policy.
                    kind:
                      description: Its kind, with the group if Kubernetes has another kind of that name.
                      type: string
                    name:
                      description: The workload's name.
                      type: string
                    replicas:
                      description: The replicas that the workload asks for.
                      type: integer
                    split:
                      description: Replicas by cluster.
                      type: object
                      additionalProperties:
                        type: integer
                    unplaced:
                      description: Replicas that have no room to start, or that a member refuses.
                      type: integer
                    reason:
                      description: Placed, or why not. A Job may also be Suspended or Finished.
                      type: string
                    target:
                      type: object
                      description: The split that a rebalance is heading for.
                      additionalProperties:
                        type: integer
                    profile:
                      description: What one replica is expected to use.
                      properties:
                        cpu:
                          x-kubernetes-int-or-string: true
                          description: Cores.
                        memory:
                          x-kubernetes-int-or-string: true
                          description: Bytes of working set.
                        disk:
                          x-kubernetes-int-or-string: true
                          description: Bytes read and written in a second.
                        network:
                          x-kubernetes-int-or-string: true
                          description: Bytes sent and received in a second.
                        hourlyPercent:
                          items:
                            maximum: 100
                            minimum: 0
                            type: integer
                          maxItems: 24
                          minItems: 24
                          type: array
                          description: CPU, disk and network use in each hour from 00:00 UTC, in percent of the
                            busiest.
                        origin:
                          description: Declared, Learned, or Requests while there is too little history.
                          enum:
                          - Declared
                          - Learned
                          - Requests
                          type: string
                      required:
                      - origin
                      type: object
                    queue:
                      description: For a Job that waits.
                      properties:
                        place:
                          description: Its place among all waiting Jobs of the fleet, from 1.
                          type: integer
                        waitsFor:
                          description: NoRoom, NoQuota, RoomReserved or NeverFits.
                          type: string
                      required:
                      - place
                      - waitsFor
                      type: object
                    unverified:
                      items:
                        type: string
                      type: array
                      description: Rules of the pods that are assumed to hold.
                  required:
                  - kind
                  - name
                  - replicas
                  - split
                  - unplaced
                  - reason
                  type: object
                type: array
                description: Up to 100 selected workloads, those with a problem first.
            type: object
