apiVersion: v1
kind: Namespace
metadata:
  name: smartprop
  labels: {pod-security.kubernetes.io/enforce: restricted}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: smartprop
  labels: {app.kubernetes.io/name: smartprop}
spec:
  # One leads, and the other takes the Lease if it stops.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: smartprop}
  template:
    metadata:
      labels: {app.kubernetes.io/name: smartprop}
    spec:
      # It talks to Karmada only, never to this cluster.
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: smartprop}
      containers:
        - name: operator
          image: smartprop
          args: [run, --kubeconfig=/etc/karmada/kubeconfig, --listen=:8080]
          envFrom: [{configMapRef: {name: smartprop}}]
          ports: [{name: health, containerPort: 8080}]
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            initialDelaySeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: karmada, mountPath: /etc/karmada, readOnly: true}
            # The Kubernetes client writes a kubeconfig's certificates to files.
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: karmada, secret: {secretName: karmada-kubeconfig}}
        - {name: tmp, emptyDir: {medium: Memory, sizeLimit: 16Mi}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: smartprop}
spec:
  maxUnavailable: 1
  # Both replicas are unready while Karmada is down, which must not stop a node from being drained.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: smartprop}
