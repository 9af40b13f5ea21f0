# Each regular container of a Deployment, StatefulSet or DaemonSet has a readiness and a liveness probe.
# Jobs, bare Pods, init containers and sidecars are not asked for any.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: probes
    match:
      kinds: [Deployment, StatefulSet, DaemonSet]
      containerTypes: [regular]
    except:
      - {containers: [istio-proxy], images: [auto], reason: Istio fills in this placeholder in the Pods of a gateway}
    require:
      - {path: $container.readinessProbe, present: true}
      - {path: $container.livenessProbe, present: true}
