# A role names its verbs, groups and resources, so it does not grow when the cluster gains new ones.
# Older roles that have wildcards can still be bound, and an aggregated role can take them in by a label.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-wildcard-roles
    match:
      kinds: [Role, ClusterRole]
    except:
      - users: ["system:apiserver", "system:serviceaccount:kube-system:clusterrole-aggregation-controller"]
        reason: Kubernetes keeps its own roles, and copies rules into the aggregated ones
    require:
      - {path: "rules[*].verbs[*]", noneOf: ["*"]}
      - {path: "rules[*].apiGroups[*]", noneOf: ["*"]}
      # A resource can also be */scale, which is that subresource of every resource.
      - {path: "rules[*].resources[*]", regex: "[^*]+"}
      - {path: "rules[*].nonResourceURLs[*]", noneOf: ["*", "/*"]}
    advice: list each one that the role needs

  - name: no-aggregated-admin
    match:
      kinds: [ClusterRole]
    each: aggregationRule.clusterRoleSelectors
    require:
      - not: {path: $item, selects: {kubernetes.io/bootstrapping: rbac-defaults}}
    advice: this would copy the rules of cluster-admin, so select by a label of your own
