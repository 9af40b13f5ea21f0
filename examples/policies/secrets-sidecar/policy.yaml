# A Pod that asks for it gets an agent that writes its secrets to memory. Annotations
# configure the agent: role is required, and refresh is optional.
# A Pod can name any role, so the store of secrets must check the Pod's ServiceAccount.
# The agent must end on SIGTERM, or each Pod and Job waits out its grace period.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: secrets-sidecar
    match:
      annotations: {secrets.example.com/inject: "true"}
    inject:
      sidecars:
        - name: secrets-agent
          image: registry.example.com/infra/secrets-agent:2.3.0
          args:
            - --role=${{ $pod.metadata.annotations["secrets.example.com/role"] }}
            - --refresh=${{ $pod.metadata.annotations["secrets.example.com/refresh"] | "5m" }}
          volumeMounts: [{name: platform-secrets, mountPath: /secrets}]
          resources:
            requests: {cpu: 10m, memory: 64Mi}
            limits: {memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      # A Pod's own volume of the same name would be used instead.
      volumes: [{name: platform-secrets, emptyDir: {medium: Memory}}]
      app:
        volumeMounts: [{name: platform-secrets, mountPath: /secrets, readOnly: true}]
        env: [{name: SECRETS_DIR, value: /secrets}]
