# No image has the tag latest. One with no tag and no digest counts as latest.
# Any other tag can be moved too: see image-digests.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-latest-tag
    except:
      - {containers: [istio-proxy], images: [auto], reason: Istio replaces this placeholder in the Pods of a gateway}
    requireImages:
      denyTags: [latest]
