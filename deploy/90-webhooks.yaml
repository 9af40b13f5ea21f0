# Written by the manifests command, which replaces this file when it runs again.
# Applying this file turns admission on, so it comes last. Its rules are derived
# from what the server handles.
# The server fills in caBundle, and undoes other changes to these objects.
kind: MutatingWebhookConfiguration
apiVersion: admissionregistration.k8s.io/v1
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: default.usher.usher.internal
    clientConfig:
      service:
        namespace: usher-system
        name: usher
        path: /mutate/default
        port: 443
    rules:
      - operations: [CREATE, UPDATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods]
        scope: "*"
      - operations: [CREATE, UPDATE]
        apiGroups: [batch]
        apiVersions: [v1]
        resources: [jobs]
        scope: "*"
      - operations: [CREATE, UPDATE]
        apiGroups: [cache.my.domain]
        apiVersions: [v1]
        resources: [memcacheds]
        scope: "*"
      - operations: [UPDATE]
        apiGroups: [school.example.com]
        apiVersions: [v1]
        resources: [exams/status]
        scope: "*"
    failurePolicy: Fail
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        usher: enabled
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [usher-system, kube-system, kube-node-lease]
    sideEffects: None
    timeoutSeconds: 10
    admissionReviewVersions: [v1]
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: not-only-letting-go
        expression: "!(request.operation == 'UPDATE' && request.?subResource.orValue('') == '' && ['finalizers', 'ownerReferences'].exists(k, size(object.?metadata[?k].orValue([])) < size(oldObject.?metadata[?k].orValue([]))) && ['finalizers', 'ownerReferences'].all(k, size(object.?metadata[?k].orValue([])) <= size(oldObject.?metadata[?k].orValue([])) && size(oldObject.?metadata[?k].orValue([])) <= 32 && object.?metadata[?k].orValue([]).all(i, i in oldObject.?metadata[?k].orValue([]) && object.?metadata[?k].orValue([]).exists_one(j, j == i))) && size(object) == size(oldObject) && size(object) <= 32 && object.all(k, k == 'metadata' || object[?k] == oldObject[?k]) && [object.metadata, oldObject.metadata].all(m, m.all(k, k in ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation'] || object.metadata[?k] == oldObject.metadata[?k])))"
      - name: usher.internal/not-own
        expression: "!(request.resource.group == '' && request.resource.resource == 'pods' && request.?subResource.orValue('') == '' && request.operation == 'CREATE' && type(object.spec.containers) == list && size(object.spec.containers) > 0 && '--manage' in object.spec.containers[0].?args.orValue([]) && has(object.spec.serviceAccountName) && [authorizer.serviceAccount(request.namespace, object.spec.serviceAccountName).group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')].all(r, r.name(object.spec.serviceAccountName).check('patch').allowed() && !r.check('patch').allowed()))"
  - name: watchdog.usher.usher.internal
    clientConfig:
      service:
        namespace: usher-system
        name: usher
        path: /watchdog
        port: 443
    rules:
      - operations: [UPDATE]
        apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        scope: "*"
      - operations: [UPDATE]
        apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments]
        scope: "*"
    failurePolicy: Ignore
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        kubernetes.io/metadata.name: usher-system
    sideEffects: NoneOnDryRun
    timeoutSeconds: 2
    admissionReviewVersions: [v1]
    reinvocationPolicy: IfNeeded
    matchConditions:
      - name: own-lease
        expression: request.name == "usher"
      - name: own-namespace
        expression: request.namespace == "usher-system"
      - name: or-handover
        expression: request.kind.kind == "Lease" || object.metadata.?annotations[?"usher.internal/register"].hasValue() && !oldObject.metadata.?annotations[?"usher.internal/register"].hasValue()
---
kind: ValidatingWebhookConfiguration
apiVersion: admissionregistration.k8s.io/v1
metadata:
  name: usher
  labels:
    app.kubernetes.io/name: usher
  annotations:
    admissions.enforcer/disabled: "true"
webhooks:
  - name: default.usher.usher.internal
    clientConfig:
      service:
        namespace: usher-system
        name: usher
        path: /validate/default
        port: 443
    rules:
      - operations: [UPDATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods/resize]
        scope: "*"
      - operations: [CREATE, UPDATE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [pods, podtemplates, replicationcontrollers]
        scope: "*"
      - operations: [DELETE]
        apiGroups: [""]
        apiVersions: [v1]
        resources: [persistentvolumeclaims]
        scope: "*"
      - operations: [CREATE, UPDATE]
        apiGroups: [apps]
        apiVersions: [v1]
        resources: [daemonsets, deployments, replicasets, statefulsets]
        scope: "*"
      - operations: [CREATE, UPDATE]
        apiGroups: [batch]
        apiVersions: [v1]
        resources: [cronjobs, jobs]
        scope: "*"
      - operations: [CREATE, UPDATE, DELETE]
        apiGroups: [cache.my.domain]
        apiVersions: [v1]
        resources: [memcacheds]
        scope: "*"
      - operations: [UPDATE]
        apiGroups: [school.example.com]
        apiVersions: [v1]
        resources: [exams/status]
        scope: "*"
      - operations: [CREATE, UPDATE]
        apiGroups: [school.example.com]
        apiVersions: [v1]
        resources: [exams]
        scope: "*"
    failurePolicy: Fail
    matchPolicy: Equivalent
    namespaceSelector:
      matchLabels:
        usher: enabled
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [usher-system, kube-system, kube-node-lease]
    sideEffects: None
    timeoutSeconds: 10
    admissionReviewVersions: [v1]
    matchConditions:
      - name: not-only-letting-go
        expression: "!(request.operation == 'UPDATE' && request.?subResource.orValue('') == '' && ['finalizers', 'ownerReferences'].exists(k, size(object.?metadata[?k].orValue([])) < size(oldObject.?metadata[?k].orValue([]))) && ['finalizers', 'ownerReferences'].all(k, size(object.?metadata[?k].orValue([])) <= size(oldObject.?metadata[?k].orValue([])) && size(oldObject.?metadata[?k].orValue([])) <= 32 && object.?metadata[?k].orValue([]).all(i, i in oldObject.?metadata[?k].orValue([]) && object.?metadata[?k].orValue([]).exists_one(j, j == i))) && size(object) == size(oldObject) && size(object) <= 32 && object.all(k, k == 'metadata' || object[?k] == oldObject[?k]) && [object.metadata, oldObject.metadata].all(m, m.all(k, k in ['finalizers', 'ownerReferences', 'managedFields', 'resourceVersion', 'generation'] || object.metadata[?k] == oldObject.metadata[?k])))"
      - name: usher.internal/not-own
        expression: "!(request.resource.group == '' && request.resource.resource == 'pods' && request.?subResource.orValue('') == '' && request.operation == 'CREATE' && type(object.spec.containers) == list && size(object.spec.containers) > 0 && '--manage' in object.spec.containers[0].?args.orValue([]) && has(object.spec.serviceAccountName) && [authorizer.serviceAccount(request.namespace, object.spec.serviceAccountName).group('admissionregistration.k8s.io').resource('validatingwebhookconfigurations')].all(r, r.name(object.spec.serviceAccountName).check('patch').allowed() && !r.check('patch').allowed()))"
