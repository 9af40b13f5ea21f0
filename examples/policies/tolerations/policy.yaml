# Batch Pods may run on spot nodes, and no Pod tolerates the control plane or every taint.
# A node agent's DaemonSet needs an exception. A Pod that sets nodeName gets past a NoSchedule taint with no toleration.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: spot-nodes
    match:
      labels: {tier: batch}
    append:
      - path: $pod.spec.tolerations
        key: key
        value: {key: example.com/spot, operator: Exists, effect: NoSchedule}

  - name: named-tolerations
    require:
      - path: $pod.spec.tolerations[*].key
        present: true
        noneOf: ["", node-role.kubernetes.io/control-plane, node-role.kubernetes.io/master]
