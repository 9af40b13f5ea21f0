# A Pod that asks for it gets an agent that writes its secrets to memory. Annotations
# configure the agent: role is required, and refresh is optional.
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
          volumeMounts: [{name: secrets, mountPath: /secrets}]
      volumes: [{name: secrets, emptyDir: {medium: Memory}}]
      app:
        volumeMounts: [{name: secrets, mountPath: /secrets, readOnly: true}]
        env: [{name: SECRETS_DIR, value: /secrets}]
