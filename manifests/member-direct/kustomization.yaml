# For a member that the operator reads directly: the same access, and a token for --member-kubeconfig.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../member, account.yaml]
patches:
  - target: {kind: ClusterRoleBinding}
    patch: |
      - op: replace
        path: /subjects
        value: [{kind: ServiceAccount, name: smartprop-reader, namespace: kube-system}]
