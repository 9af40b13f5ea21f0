# No container starts as root, and a Pod that names no seccomp profile gets the runtime's own.
# The kubelet does not start an image whose user is root, a debug image included, unless runAsUser names another.
# A setuid program can still become root: see pod-security.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: pod-defaults
    default:
      - {path: $pod.spec.securityContext.runAsNonRoot, value: true}
      - {path: $pod.spec.securityContext.seccompProfile, value: {type: RuntimeDefault}}

  - name: non-root
    require:
      - {path: $pod.spec.securityContext.runAsNonRoot, equals: true}
      - {path: $pod.spec.securityContext.runAsUser, noneOf: [0]}
      - {path: $container.securityContext.runAsNonRoot, noneOf: [false]}
      - {path: $container.securityContext.runAsUser, noneOf: [0]}
