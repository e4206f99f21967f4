# For Karmada's API server, with crds/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [admission.yaml, claims.yaml, kinds.yaml, rbac.yaml, reader.yaml, users.yaml]
