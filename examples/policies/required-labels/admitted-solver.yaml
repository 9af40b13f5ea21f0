# cert-manager makes its solver.
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: CREATE
  kind: {version: v1, kind: Pod}
  resource: {version: v1, resource: pods}
  namespace: default
  name: cm-acme-http-solver-x7k2p
  userInfo: {username: "system:serviceaccount:cert-manager:cert-manager"}
  object:
    apiVersion: v1
    kind: Pod
    metadata:
      name: cm-acme-http-solver-x7k2p
      namespace: default
      labels: {acme.cert-manager.io/http01-solver: "true"}
    spec:
      containers:
        - name: acmesolver
          image: quay.io/jetstack/cert-manager-acmesolver:v1.18.2
