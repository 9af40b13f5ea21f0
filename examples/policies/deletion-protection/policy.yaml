# A claim that is labelled as protected cannot be deleted, except with its whole namespace.
# The claim outlives its owner too, such as a StatefulSet. Whoever may edit the claim can take the label off.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: deletion-protection
    match:
      kinds: [PersistentVolumeClaim]
      operations: [DELETE]
      labels: {protected: "true"}
    except:
      - users: ["system:serviceaccount:kube-system:namespace-controller"]
        reason: a namespace that is being deleted must be able to finish
    deny: remove the label protected=true before deleting this
