apiVersion: usher.internal/v1
kind: Exceptions
namespaces: [monitoring, monitoring-test]
except:
  - rules: [pod-security]
    controls: [hostNamespaces]
    labels: {app: exporter}
    until: 2099-06-30
    reason: it measures the node
  - rules: [platform/tags]
    namespaces: [monitoring-test]
    action: warn
  - rules: [tags]
    containers: [debug-*]
