# A variable that is named like a password, token or key does not have its value in the manifest.
# Arguments, ConfigMaps and passwords in URLs are not seen.
# The rule only warns, as a new rule should at first: preview it with --enforce.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: no-plain-secrets
    action: warn
    each: $container.env
    match:
      where:
        - {path: $item.name, regex: "(?i).*(password|passwd|token|secret|(secret|api|access|private)[_.-]?key)"}
        - {path: $item.value, present: true}
        - not: {path: $item.value, regex: '\$\(\w+\)'} # the value of another variable
    # A finding quotes the value at its path, so the path is the variable and not its value.
    require:
      - {path: $item, present: false}
    advice: take this variable from a Secret, with valueFrom.secretKeyRef
