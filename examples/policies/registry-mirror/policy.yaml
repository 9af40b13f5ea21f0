# Pods pull the images of Docker Hub and Quay through a mirror. Tags and digests are kept.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: registry-mirror
    except:
      - {containers: [istio-proxy], images: [auto], reason: Istio replaces this placeholder}
    rewriteImages:
      - {from: docker.io, to: mirror.example.com/hub}
      - {from: quay.io, to: mirror.example.com/quay}
