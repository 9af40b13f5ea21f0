# No container is privileged or a Windows host process, but for one image in one namespace.
# Capabilities and host paths can give as much: see pod-security.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-privileged
    except:
      # Without the namespace, anyone could run a command of their own in this image.
      - namespaces: [network]
        images: ["registry.example.com/infra/cni:*"]
        reason: it sets up the node's network
    require:
      - {path: $container.securityContext.privileged, noneOf: [true]}
      - {path: $container.securityContext.windowsOptions.hostProcess, noneOf: [true]}
      - {path: $pod.spec.securityContext.windowsOptions.hostProcess, noneOf: [true]}
