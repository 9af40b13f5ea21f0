# kubectl scale deployment web --replicas=2
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: UPDATE
  kind: {group: autoscaling, version: v1, kind: Scale}
  resource: {group: apps, version: v1, resource: deployments}
  subResource: scale
  namespace: default
  name: web
  userInfo: {username: "dev"}
  object:
    apiVersion: autoscaling/v1
    kind: Scale
    metadata: {name: web, namespace: default}
    spec: {replicas: 2}
  oldObject:
    apiVersion: autoscaling/v1
    kind: Scale
    metadata: {name: web, namespace: default}
    spec: {replicas: 4}
