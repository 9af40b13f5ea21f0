# A Deployment that had 50 replicas before the rule rolls.
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: CREATE
  kind: {group: apps, version: v1, kind: ReplicaSet}
  resource: {group: apps, version: v1, resource: replicasets}
  namespace: default
  name: web
  userInfo: {username: "system:serviceaccount:kube-system:deployment-controller"}
  object:
    apiVersion: apps/v1
    kind: ReplicaSet
    metadata:
      name: web
      namespace: default
    spec:
      replicas: 25
      selector:
        matchLabels: {app: web}
      template:
        metadata:
          labels: {app: web}
        spec:
          containers:
            - name: app
              image: registry.example.com/shop/web:1.4.2
