# Pods meet the restricted Pod Security Standard, but for one team's node exporter.
# Whoever may create Pods in that team's namespace can use the exporter's label, and so reach the node.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: pod-security
    podSecurity: restricted
---
# The monitoring team would keep this document in a file of its own, in the policy's folder.
apiVersion: usher.internal/v1
kind: Exceptions
namespaces: [monitoring]
except:
  - rules: [pod-security]
    controls: [hostNamespaces, hostPorts, hostPathVolumes]
    labels: {app: node-exporter}
    until: 2099-06-30
    reason: it measures the node
