# Services do not open ports on the nodes, but for those in the ingress controller's namespace.
apiVersion: usher.internal/v1
kind: Policy
rules:
  # cert-manager asks for a node port unless its issuer says otherwise. Most ingress controllers need none.
  - name: solver-in-cluster
    match:
      kinds: [Service]
      labels: {acme.cert-manager.io/http01-solver: "true"}
      where: [{path: spec.type, equals: NodePort}]
    set:
      - {path: spec.type, value: ClusterIP}
      - {path: spec.externalTrafficPolicy, value: ""}

  - name: no-node-port
    match:
      kinds: [Service]
    except: &ingress
      - {namespaces: [ingress-nginx], reason: traffic has to come in somewhere}
    require:
      - {path: spec.type, noneOf: [NodePort]}
      - {path: "spec.ports[*].nodePort", present: false}
      - {path: "spec.externalIPs[*]", present: false} # can be a node's own address
    advice: use an Ingress

  - name: no-balancer-node-port
    match:
      kinds: [Service]
      where: [{path: spec.type, equals: LoadBalancer}]
    except: *ingress
    require:
      - {path: spec.allocateLoadBalancerNodePorts, equals: false}
      - {path: spec.externalTrafficPolicy, noneOf: [Local]} # opens one for health checks
    advice: use an Ingress, or a load balancer that sends straight to the Pods
