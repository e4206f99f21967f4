# The operator needs a moment to put an intake policy in place, and Karmada claims a new workload at once. So
# a workload that is applied together with its smart policy, its namespace or a catch-all would go to that.
# These rules turn that claim down. Karmada tries again, and then finds the intake.
apiVersion: v1
kind: List
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: smartprop-claims}
    spec:
      failurePolicy: Ignore
      paramKind: {apiVersion: smartprop.io/v1alpha1, kind: SmartPropagationPolicy}
      matchConstraints: &objects
        resourceRules:
          - {apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [UPDATE], scope: Namespaced}
        excludeResourceRules:
          - {apiGroups: [work.karmada.io, policy.karmada.io], apiVersions: ["*"], resources: ["*"], operations: [UPDATE]}
      matchConditions:
        - &first-claim
          name: a-first-claim-by-another-policy
          expression: >-
            !oldObject.metadata.?labels.orValue({}).exists(key, key.endsWith('propagationpolicy.karmada.io/permanent-id')) &&
            !object.metadata.?annotations[?'propagationpolicy.karmada.io/name'].orValue('').matches('^(smartprop[-.]|exported-)')
        # Once the intake exists, Karmada's own order decides between it and a PropagationPolicy.
        - name: that-ours-may-outrank
          expression: >-
            'clusterpropagationpolicy.karmada.io/permanent-id' in object.metadata.labels ||
            params.?status.?observedGeneration.orValue(0) != params.metadata.generation ||
            object.kind in params.?status.?uncontested.orValue([])
        - &in-force
          name: while-ours-is-in-force
          expression: >-
            params.spec.mode == 'Enforce' && !params.spec.suspend && !has(params.metadata.deletionTimestamp) &&
            !params.?status.?conditions.orValue([]).exists(each, each.reason in ['InvalidSpec', 'PlanningFailed'])
      variables:
        - &labels
          name: labels
          expression: object.metadata.labels
        - &selected
          name: selected
          expression: >-
            params.spec.resourceSelectors.exists(each,
              each.apiVersion == object.apiVersion && each.kind == object.kind &&
              each.?namespace.orValue('') in ['', request.namespace] && (
                each.?name.orValue('') != '' ? each.name == object.metadata.name : (
                  each.?labelSelector.?matchLabels.orValue({}).all(key,
                    key in variables.labels && variables.labels[key] == each.labelSelector.matchLabels[key]) &&
                  each.?labelSelector.?matchExpressions.orValue([]).all(test,
                    (test.operator in ['In', 'Exists']) == (test.key in variables.labels &&
                      (!(test.operator in ['In', 'NotIn']) || variables.labels[test.key] in test.values))))))
      validations:
        - expression: "!variables.selected"
          message: a SmartPropagationPolicy selects this, and its generated policy is on its way
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: smartprop-cluster-claims}
    spec:
      failurePolicy: Ignore
      paramKind: {apiVersion: smartprop.io/v1alpha1, kind: ClusterSmartPropagationPolicy}
      matchConstraints: *objects
      matchConditions: [*first-claim, *in-force]
      variables:
        - *labels
        - *selected
        - name: namespaceLabels
          expression: namespaceObject.metadata.labels
        - name: covered
          expression: >-
            !request.namespace.startsWith('kube-') &&
            params.spec.?namespaceSelector.?matchLabels.orValue({}).all(key,
              key in variables.namespaceLabels &&
              variables.namespaceLabels[key] == params.spec.namespaceSelector.matchLabels[key]) &&
            params.spec.?namespaceSelector.?matchExpressions.orValue([]).all(test,
              (test.operator in ['In', 'Exists']) == (test.key in variables.namespaceLabels &&
                (!(test.operator in ['In', 'NotIn']) || variables.namespaceLabels[test.key] in test.values)))
      validations:
        - expression: "!(variables.selected && variables.covered)"
          message: a ClusterSmartPropagationPolicy selects this, and its generated policy is on its way
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: smartprop-claims}
    spec:
      policyName: smartprop-claims
      validationActions: [Deny]
      paramRef: {selector: {}, parameterNotFoundAction: Allow}
      matchResources:
        objectSelector:
          matchExpressions: [{key: propagationpolicy.karmada.io/permanent-id, operator: Exists}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: smartprop-claims-fleet-wide}
    spec:
      policyName: smartprop-claims
      validationActions: [Deny]
      paramRef: {selector: {}, parameterNotFoundAction: Allow}
      matchResources:
        objectSelector:
          matchExpressions: [{key: clusterpropagationpolicy.karmada.io/permanent-id, operator: Exists}]
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: smartprop-cluster-claims}
    spec:
      policyName: smartprop-cluster-claims
      validationActions: [Deny]
      paramRef: {selector: {}, parameterNotFoundAction: Allow}
      matchResources:
        objectSelector:
          matchExpressions: [{key: clusterpropagationpolicy.karmada.io/permanent-id, operator: Exists}]
