# Karmada's scheduler divides static weights one replica at a time, while every other binding waits.
# The rule is on bindings, since a request to scale does not show which policy holds the workload.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: smartprop-replica-limit}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [work.karmada.io]
        apiVersions: [v1alpha2]
        resources: [resourcebindings]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: claimed-by-a-generated-policy
      expression: >-
        object.metadata.?annotations[?'propagationpolicy.karmada.io/name'].orValue('').startsWith('smartprop-')
  validations:
    # One that was over the limit before this rule came must still be able to shrink, and to be deleted.
    - expression: >-
        object.spec.?replicas.orValue(0) <= 100000 || (
          oldObject != null &&
          oldObject.spec.?replicas.orValue(0) >= object.spec.replicas &&
          oldObject.spec.?placement == object.spec.?placement
        )
      message: smartprop places at most 100,000 replicas of one workload
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: smartprop-replica-limit}
spec:
  policyName: smartprop-replica-limit
  validationActions: [Deny]
---
# Karmada selects by name, so the policy of a deleted Job would dispatch the next Job of that name, past the
# queue. That policy names its Job's UID in a toleration, which Karmada copies to the binding.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: smartprop-own-job}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [work.karmada.io]
        apiVersions: [v1alpha2]
        resources: [resourcebindings]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: dispatched-by-a-generated-policy
      expression: >-
        object.metadata.?annotations[?'propagationpolicy.karmada.io/name'].orValue('').startsWith('smartprop-') &&
        !object.spec.?suspension.?dispatching.orValue(false) && !has(object.metadata.deletionTimestamp)
  validations:
    # One that was dispatched before this rule came must still get its updates.
    - expression: >-
        object.spec.?placement.?clusterTolerations.orValue([]).all(each,
          each.?key.orValue('') != 'smartprop.io/only-for' || each.?value == object.spec.resource.?uid
        ) || (
          oldObject != null &&
          oldObject.spec.resource.?uid == object.spec.resource.?uid &&
          oldObject.spec.?placement == object.spec.?placement
        )
      message: this policy was written for an earlier Job of the name, and smartprop will write another
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: smartprop-own-job}
spec:
  policyName: smartprop-own-job
  validationActions: [Deny]
---
# Karmada removes a Job whose parallelism is 0 from its member, and later runs it from the start.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: smartprop-job-runs-once}
spec:
  matchConstraints:
    resourceRules:
      - apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
        operations: [UPDATE]
  matchConditions:
    - name: sent-by-a-generated-policy
      expression: >-
        object.metadata.?annotations[?'propagationpolicy.karmada.io/name'].orValue('').startsWith('smartprop-job-')
  validations:
    - expression: object.spec.?parallelism.orValue(1) > 0 || oldObject.spec.?parallelism.orValue(1) == 0
      message: Karmada would remove this Job and run it again from the start. Pause it with spec.suspend
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: smartprop-job-runs-once}
spec:
  policyName: smartprop-job-runs-once
  validationActions: [Deny]
