apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: CREATE
  kind: {group: apps, version: v1, kind: Deployment}
  resource: {group: apps, version: v1, resource: deployments}
  namespace: default
  name: agent
  userInfo: {username: "operator", groups: ["platform-team"]}
  object:
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: agent
      namespace: default
    spec:
      selector:
        matchLabels: {app: agent}
      template:
        metadata:
          labels: {app: agent, platform.example.com/trusted: "true"}
        spec:
          containers:
            - name: app
              image: registry.example.com/shop/web:1.4.2
