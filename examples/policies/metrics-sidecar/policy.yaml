# A Pod that asks for it gets a metrics exporter. Annotations give its port and resources.
# The exporter must end on SIGTERM, or each Pod and Job waits out its grace period.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: metrics-sidecar
    match:
      annotations: {metrics.example.com/inject: "true"}
    inject:
      sidecars:
        # Many charts have a container and a port of their own that are called metrics.
        - name: platform-metrics
          image: registry.example.com/infra/exporter:0.9.0
          args: ['--port=${{ $pod.metadata.annotations["metrics.example.com/port"] | "9102" | number }}']
          ports:
            - name: platform-stats
              containerPort: ${{ $pod.metadata.annotations["metrics.example.com/port"] | "9102" | number }}
          resources:
            requests:
              cpu: ${{ $pod.metadata.annotations["metrics.example.com/cpu"] | "10m" }}
              memory: &memory ${{ $pod.metadata.annotations["metrics.example.com/memory"] | "32Mi" }}
            limits:
              memory: *memory
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
