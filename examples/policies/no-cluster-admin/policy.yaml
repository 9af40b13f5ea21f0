# Nobody new is bound to cluster-admin, in the cluster or in a namespace that Usher covers.
# A binding that exists already can be applied again and can lose subjects, but not gain any.
# To refuse a copy of the role under another name, add no-wildcard-roles.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-cluster-admin
    match:
      kinds: [ClusterRoleBinding, RoleBinding]
      where:
        - {path: roleRef.kind, equals: ClusterRole}
        - {path: roleRef.name, equals: cluster-admin}
    each: subjects
    except:
      - kinds: [ClusterRoleBinding]
        names: [cluster-admin, "kubeadm:cluster-admins"]
        where:
          - {path: $item.kind, equals: Group}
          - {path: $item.name, oneOf: ["system:masters", "kubeadm:cluster-admins"]}
        reason: Kubernetes and kubeadm write these themselves
    require:
      - {path: $item, present: false}
    advice: in place of cluster-admin, bind a role that has only the rights needed, such as view, edit or admin
