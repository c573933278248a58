# The agent on every node. Build packaging/Containerfile, push it, and name it under `image`.
apiVersion: v1
kind: Namespace
metadata:
  name: stacktally
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: stacktally-agent
  namespace: stacktally
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: stacktally-agent
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stacktally-agent
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  # Those that your image is built for.
                  - {key: kubernetes.io/arch, operator: In, values: [amd64, arm64]}
      tolerations:
        - operator: Exists
      containers:
        - name: agent
          image: registry.example.com/stacktally:0.1.0
          args:
            - agent
            - --dir=/var/lib/stacktally
            - --max-memory=256M
            # To send to Pyroscope. The label is needed since a pod has a host name of its own.
            # - --push=http://pyroscope.monitoring:4040
            # - --label=host=$(NODE_NAME)
          env:
            - name: NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
            - name: STACKTALLY_PUSH_CREDENTIALS
              valueFrom:
                secretKeyRef:
                  name: stacktally-push
                  key: credentials
                  optional: true
          resources:
            requests:
              cpu: 20m
              memory: 128Mi
            limits:
              memory: 512Mi
          securityContext:
            # Nothing less gives a pod the node's cgroup namespace and an unmasked /proc and /sys.
            privileged: true
            readOnlyRootFilesystem: true
          volumeMounts:
            - name: windows
              mountPath: /var/lib/stacktally
            - name: cgroups
              mountPath: /sys/fs/cgroup
              readOnly: true
      volumes:
        - name: windows
          hostPath:
            path: /var/lib/stacktally
            type: DirectoryOrCreate
        - name: cgroups
          hostPath:
            path: /sys/fs/cgroup
            type: Directory
