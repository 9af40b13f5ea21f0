{{- $name := include "usher.name" . -}}
{{- $selector := include "usher.selector" . | fromYaml -}}
{{- $flag := dict -}}
{{- range list "listen" "ops-listen" "shutdown-delay" "name" "policy" "manage" "shared-namespace" "audit" -}}
  {{- $_ := set $flag . (print (has . ($.Values.ownFlags | default list) | ternary "--usher-" "--") .) -}}
{{- end -}}
{{- include "usher.checkPorts" . -}}
apiVersion: apps/v1
kind: Deployment
{{ include "usher.metadata" . }}
  annotations:
    {{- with .Values.excludeNamespaces }}
    # The server leaves these out of every entry.
    usher.internal/exclude-namespaces: {{ sortAlpha . | uniq | join "," | quote }}
    {{- end }}
    # Tells a running server to take over the entries that earlier manifests had.
    usher.internal/register: server
spec:
  replicas: {{ int .Values.replicas }}
  strategy:
    {{- if and .Values.hostNetwork (gt (int .Values.replicas) 1) }}
    # Two replicas cannot share a node's ports, and there may be no node to spare.
    rollingUpdate: {maxUnavailable: 1, maxSurge: 1}
    {{- else }}
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
    {{- end }}
  selector:
    matchLabels: {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (dict) $selector .Values.podLabels .Values.labels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote $name }}
      {{- if .Values.hostNetwork }}
      hostNetwork: true
      dnsPolicy: ClusterFirstWithHostNet
      {{- end }}
      # The shutdown delay, plus the 30 s that the longest review may take.
      terminationGracePeriodSeconds: 45
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with .Values.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- range . }}
        - {{ mergeOverwrite (dict "labelSelector" (.labelSelector | default (dict "matchLabels" $selector))) . | toYaml | indent 10 | trim }}
        {{- end }}
      {{- end }}
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: usher
          image: {{ include "usher.image" . | quote }}
          {{- with .Values.image.pullPolicy }}
          imagePullPolicy: {{ . }}
          {{- end }}
          args:
            - serve
            - {{ get $flag "listen" }}=:{{ int .Values.port }}
            - {{ get $flag "ops-listen" }}=:{{ int .Values.opsPort }}
            # Keeps serving until the API server has seen this Pod leave the Service.
            - {{ get $flag "shutdown-delay" }}=10s
            - {{ get $flag "name" }}={{ $name }}
            - {{ get $flag "policy" }}=/etc/usher/policy
            - {{ get $flag "manage" }}
            - {{ get $flag "shared-namespace" }}
            {{- with .Values.audit.interval }}
            - {{ get $flag "audit" }}={{ . }}
            {{- end }}
            {{- range concat (.Values.ownArgs | default list) (.Values.extraArgs | default list) }}
            - {{ toJson . }}
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {apiVersion: v1, fieldPath: metadata.name}
            {{- $given := list }}
            {{- range .Values.extraEnv }}
            {{- $given = append $given .name }}
            - {{ toJson . }}
            {{- end }}
            {{- $limit := dig "resources" "limits" "memory" "" .Values.AsMap }}
            {{- if and $limit (not (has "GOMEMLIMIT" $given)) }}
            - {name: GOMEMLIMIT, value: {{ include "usher.goMemoryLimit" $limit }}}
            {{- end }}
          ports:
            - {name: https, containerPort: {{ int .Values.port }}}
            - {name: ops, containerPort: {{ int .Values.opsPort }}}
          readinessProbe:
            httpGet: {path: /readyz, port: ops}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: ops}
            timeoutSeconds: 5
          {{- with .Values.resources }}
          resources: {{- toYaml . | nindent 12 }}
          {{- end }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: policy, mountPath: /etc/usher/policy, readOnly: true}
      volumes:
        - name: policy
          # Without it a Pod still starts, and serves the last good policy.
          configMap: {name: {{ $name }}-policy, optional: true}
