# In namespaces with the label env=prod, images are pinned by digest. Other namespaces are left alone.
# That includes debug containers, and those that a rule or a mesh injects.
apiVersion: usher.internal/v1
kind: Policy
namespaceSelector:
  matchLabels: {env: prod}
rules:
  - name: image-digests
    except:
      - {containers: [istio-proxy], images: [auto], reason: Istio replaces this placeholder in the Pods of a gateway}
    requireImages: {digest: true}
