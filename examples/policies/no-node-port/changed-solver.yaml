# cert-manager's solver. Whoever borrows its label gets no node port either.
apiVersion: v1
kind: Service
metadata:
  name: cm-acme-http-solver-x7k2p
  labels: {acme.cert-manager.io/http01-solver: "true"}
spec:
  type: NodePort
  selector: {acme.cert-manager.io/http01-solver: "true"}
  ports: [{port: 8089}]
