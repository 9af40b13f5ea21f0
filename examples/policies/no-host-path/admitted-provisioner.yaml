# A provisioner makes a volume for a claim.
apiVersion: admission.k8s.io/v1
kind: AdmissionReview
request:
  uid: example
  operation: CREATE
  kind: {version: v1, kind: PersistentVolume}
  resource: {version: v1, resource: persistentvolumes}
  name: data
  userInfo: {username: "system:serviceaccount:local-path-storage:provisioner", groups: ["system:serviceaccounts:local-path-storage"]}
  object:
    apiVersion: v1
    kind: PersistentVolume
    metadata:
      name: data
    spec:
      accessModes: [ReadWriteOnce]
      capacity: {storage: 1Gi}
      hostPath: {path: /var/local-path-provisioner/data}
