# The Pods of a Deployment or StatefulSet spread over zones and nodes, unless its author has said how.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: topology-spread
    match:
      kinds: [Deployment, StatefulSet]
    default:
      - path: $pod.spec.topologySpreadConstraints
        value:
          - topologyKey: topology.kubernetes.io/zone
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector: ${{ spec.selector | value }}
          # Any constraint turns off the scheduler's own spreading over nodes.
          - topologyKey: kubernetes.io/hostname
            maxSkew: 1
            whenUnsatisfiable: ScheduleAnyway
            labelSelector: ${{ spec.selector | value }}
