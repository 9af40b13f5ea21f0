#if policy
# The server loads a changed policy without a restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: ${configMap}
  namespace: ${namespace}
  labels:
    app.kubernetes.io/name: ${name}
#end
#if staticPolicy
  annotations:
    # For the commands that judge by the installed policy.
    usher.internal/in-force: ${inForce}
#end
#if policy
${policy}
#end
