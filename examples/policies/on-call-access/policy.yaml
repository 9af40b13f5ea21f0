# Only the on-call group may exec into, attach to or debug a Pod.
# kubectl cp is an exec too, as are the hooks of backup tools and the steps of some CI runners: add their accounts.
# The right to nodes/proxy reaches a Pod past this rule.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: on-call-access
    match:
      kinds: [Pod/exec, Pod/attach, Pod/ephemeralcontainers]
    except:
      - userGroups: [on-call]
    deny: only the on-call group may open a shell in a Pod
