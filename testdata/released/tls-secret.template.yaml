# Written by the certs command. It holds private keys: never commit it.
apiVersion: v1
kind: Secret
metadata:
  name: "usher-tls"
  namespace: "usher-system"
data:
  ca.crt: "<ca.crt>"
  ca.key: "<ca.key>"
  tls.crt: "<tls.crt>"
  tls.key: "<tls.key>"
