# An autoscaler whose minimum is too low.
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
  userInfo: {username: "system:serviceaccount:kube-system:horizontal-pod-autoscaler"}
  object:
    apiVersion: autoscaling/v1
    kind: Scale
    metadata: {name: web, namespace: default}
    spec: {replicas: 3}
  oldObject:
    apiVersion: autoscaling/v1
    kind: Scale
    metadata: {name: web, namespace: default}
    spec: {replicas: 4}
---
# A step towards enough replicas.
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: UPDATE
  kind: {group: autoscaling, version: v1, kind: Scale}
  resource: {group: apps, version: v1, resource: deployments}
  subResource: scale
  namespace: default
  name: api
  userInfo: {username: "dev"}
  object:
    apiVersion: autoscaling/v1
    kind: Scale
    metadata: {name: api, namespace: default}
    spec: {replicas: 2}
  oldObject:
    apiVersion: autoscaling/v1
    kind: Scale
    metadata: {name: api, namespace: default}
    spec: {replicas: 1}
