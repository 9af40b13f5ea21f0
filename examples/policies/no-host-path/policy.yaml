# Pods do not mount a path of the node, directly or through a PersistentVolume that someone wrote by hand.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-host-path
    require:
      - {path: "$pod.spec.volumes[*].hostPath", present: false}
    advice: use an emptyDir or a PersistentVolumeClaim

  - name: no-host-volumes
    match:
      kinds: [PersistentVolume]
    except:
      - userGroups: ["system:serviceaccounts:kube-system", "system:serviceaccounts:local-path-storage"]
        reason: a provisioner of local storage chooses the path itself, so list yours here
    require:
      - {path: spec.hostPath, present: false}
      - {path: spec.local, present: false}
    advice: let a StorageClass provide the volume
