# A Pod that asks for it gets the company's CA certificates before any of its own containers starts.
# Its init containers see them too. A container that sets SSL_CERT_FILE itself keeps its own value.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: init-first
    match:
      labels: {trust.example.com/inject: "true"}
    inject:
      first: true
      initContainers:
        - name: fetch-certificates
          image: registry.example.com/infra/trust:1.2.0
          args: [--out=/trust/ca.pem]
          volumeMounts: [{name: platform-trust, mountPath: /trust}]
          resources:
            requests: {cpu: 10m, memory: 32Mi}
            limits: {memory: 32Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
      # A Pod's own volume of the same name would be used instead.
      volumes: [{name: platform-trust, emptyDir: {sizeLimit: 1Mi}}]
      app:
        containerTypes: [init, sidecar, regular]
        volumeMounts: [{name: platform-trust, mountPath: /trust, readOnly: true}]
        env: [{name: SSL_CERT_FILE, value: /trust/ca.pem}]
