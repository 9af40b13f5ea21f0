# Both users may write Ingresses. Only alice may read the shop's certificate.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ingresses}
rules:
  - {apiGroups: [networking.k8s.io], resources: [ingresses], verbs: ["*"]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ingresses}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ingresses}
subjects:
  - {kind: User, name: alice}
  - {kind: User, name: bob}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: shop-tls}
rules:
  - {apiGroups: [""], resources: [secrets], resourceNames: [shop-tls], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: shop-tls}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: shop-tls}
subjects:
  - {kind: User, name: alice}
