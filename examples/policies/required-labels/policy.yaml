# Every Pod says which team owns it and which application it belongs to, but for cert-manager's solvers.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: required-labels
    except:
      - where: [{path: $request.userInfo.username, equals: "system:serviceaccount:cert-manager:cert-manager"}]
        reason: without its solver Pods, no certificate is renewed
    require:
      - {path: $pod.metadata.labels.team, regex: "[a-z][a-z0-9-]*"}
      - {path: '$pod.metadata.labels["app.kubernetes.io/name"]', regex: ".+"}
    advice: for a workload, the labels go in its Pod template
