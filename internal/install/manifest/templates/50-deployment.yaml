apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${name}
  namespace: ${namespace}
  labels:
    app.kubernetes.io/name: ${name}
#if annotated
  annotations:
#end
#if excluding
    # The server leaves these out of every entry.
    usher.internal/exclude-namespaces: ${excluded}
#end
#if serverRegisters
    # Tells a running server to take over the entries that earlier manifests had.
    usher.internal/register: server
#end
spec:
  replicas: 2
  strategy:
#if podNetwork
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
#end
#if hostNetwork
    # Two replicas cannot share a node's ports, and there may be no node to spare.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
#end
  selector:
    matchLabels:
      app.kubernetes.io/name: ${name}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ${name}
    spec:
      serviceAccountName: ${name}
#if noToken
      automountServiceAccountToken: false
#end
#if hostNetwork
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
#end
      # Writes fail while no replica runs, so other Pods must not displace one.
      priorityClassName: system-cluster-critical
      # The shutdown delay, plus the 30 s that the longest review may take.
      terminationGracePeriodSeconds: 45
      nodeSelector:
        kubernetes.io/os: linux
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: ${name}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: ${program}
          image: ${image}
          args:
            - serve
            - --listen=:${port}
            - --ops-listen=:${opsPort}
            # Keeps serving until the API server has seen this Pod leave the Service.
            - --shutdown-delay=10s
#if renamed
            - --name=${rawName}
#end
#if policy
            - --policy=/etc/${rawProgram}/policy
#end
#if managed
            - --manage
#end
#if audits
            - --audit=${audit}
#end
#if mounted
            - --cert-dir=/etc/${rawProgram}/tls
#end
#if args
            ${args}
#end
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            # Three quarters of the memory limit; change the two together.
            - {name: GOMEMLIMIT, value: 384MiB}
          ports:
            - {name: https, containerPort: ${port}}
            - {name: ops, containerPort: ${opsPort}}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
          # No CPU limit: a throttled webhook delays every write that it reviews.
          resources:
            requests: {cpu: 50m, memory: 64Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
#if volumes
          volumeMounts:
#end
#if policy
            - {name: policy, mountPath: /etc/${rawProgram}/policy, readOnly: true}
#end
#if mounted
            - {name: tls, mountPath: /etc/${rawProgram}/tls, readOnly: true}
#end
#if volumes
      volumes:
#end
#if policy
        - name: policy
#end
#if staticPolicy
          configMap: {name: ${configMap}}
#end
#if managedPolicy
          # Without it a Pod still starts, and serves the last good policy.
          configMap: {name: ${configMap}, optional: true}
#end
#if mounted
        - name: tls
          secret:
            secretName: ${secret}
            # The CA's key stays out of the Pod.
            items:
              - {key: tls.crt, path: tls.crt}
              - {key: tls.key, path: tls.key}
              - {key: ca.crt, path: ca.crt}
#end
