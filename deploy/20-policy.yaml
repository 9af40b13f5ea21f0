# Written by the manifests command, which replaces this file when it runs again.
# The server loads a changed policy without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: usher-policy
  namespace: usher-system
  labels:
    app.kubernetes.io/name: usher
data:
  starter.yaml: |
    apiVersion: usher.internal/v1
    kind: Policy

    # Nothing is touched until a namespace opts in: kubectl label namespace NAME usher=enabled
    namespaceSelector:
      matchLabels: {usher: enabled}

    rules:
      # A Job is patched once, in its template; its Pods then need no patch.
      - name: log-shipper
        match:
          kinds: [Pod, Job]
          annotations: {sidecar.example.com/inject: log-shipper}
        inject:
          sidecars:
            - name: log-shipper
              image: busybox:1.37
              # A container's first process must handle SIGTERM, or its Pod waits out the
              # grace period. The sleep lets tail pass on the last lines.
              command: [sh, -c, "trap 'sleep 2; exit 0' TERM; tail -F /var/log/app/app.log & wait"]
              volumeMounts: [{name: logs, mountPath: /var/log/app}]
          volumes: [{name: logs, emptyDir: {}}]
          app:
            volumeMounts: [{name: logs, mountPath: /var/log/app}]

      - name: default-resources
        defaultResources:
          requests: {cpu: 100m, memory: 128Mi}
          limits: {memory: 256Mi}

      - name: resource-bounds
        requireResources:
          requests: [cpu, memory]
          limits: [memory]
          max: {cpu: 4, memory: 8Gi}

      - name: memcached-default-size
        match:
          kinds: [cache.my.domain/v1/Memcached]
        default:
          - {path: spec.size, value: 3, replaceZero: true}

      - name: memcached-size
        match:
          kinds: [cache.my.domain/v1/Memcached]
        require:
          - {path: spec.size, min: 1, max: 9}

      # Status can be changed only on a write to the status subresource.
      - name: exam-default-status
        match:
          kinds: [school.example.com/v1/Exam/status]
        default:
          - {path: status.status, value: NotDone}

      - name: exam-status
        match:
          kinds: [school.example.com/v1/Exam/status]
        require:
          - {path: status.status, oneOf: [NotDone, InProgress, Done]}

      - name: exam-subject
        match:
          kinds: [school.example.com/v1/Exam]
        require:
          - {path: spec.subject, present: true, immutable: true}

      - name: protected
        match:
          kinds: [cache.my.domain/v1/Memcached, PersistentVolumeClaim]
          operations: [DELETE]
          labels: {protected: "true"}
        except:
          - users: ["system:serviceaccount:kube-system:namespace-controller"]
            reason: a namespace that is being deleted must be able to finish
        deny: remove the label protected=true before deleting this
