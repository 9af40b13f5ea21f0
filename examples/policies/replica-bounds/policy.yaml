# A workload has at most 20 replicas, whether it is applied or scaled. Jobs and DaemonSets have no replicas.
# An autoscaler that asks for more is refused and stays where it is, so add autoscaler-bounds.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: replica-bounds
    match:
      kinds: [Deployment, StatefulSet, ReplicaSet, ReplicationController]
    except:
      - users: ["system:serviceaccount:kube-system:deployment-controller"]
        reason: an older Deployment that has more must still be able to roll
    require:
      - {path: spec.replicas, max: 20, optional: true}
