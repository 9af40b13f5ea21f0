# Only the platform team puts the platform's labels on a Namespace or on anything in one, or in a template for that.
# Others can take such a label off. They cannot change a Pod template that keeps one.
apiVersion: usher.internal/v1
kind: Policy
rules:
  - name: reserved-labels
    match:
      kinds: ["*", Namespace]
    except: &platform
      - userGroups: [platform-team]
      - userGroups: ["system:serviceaccounts:kube-system"]
        reason: controllers copy labels, as from a Service to its EndpointSlices
    require:
      - {path: 'metadata.labels["platform.example.com/*"]', present: false}
    advice: &advice use a prefix of your own team's

  # Those controllers would copy a label from a template too.
  - name: reserved-pod-labels
    match:
      kinds: [Deployment, StatefulSet, DaemonSet, ReplicaSet, ReplicationController, Job, CronJob]
    except: *platform
    require:
      - {path: '$pod.metadata.labels["platform.example.com/*"]', present: false}
      - {path: '$pod.spec.volumes[*].ephemeral.volumeClaimTemplate.metadata.labels["platform.example.com/*"]', present: false}
    advice: *advice

  - name: reserved-template-labels
    match:
      kinds: [CronJob, StatefulSet, ResourceClaimTemplate, Pod]
    except: *platform
    require:
      - {path: 'spec.jobTemplate.metadata.labels["platform.example.com/*"]', present: false}
      - {path: 'spec.volumeClaimTemplates[*].metadata.labels["platform.example.com/*"]', present: false}
      - {path: 'spec.metadata.labels["platform.example.com/*"]', present: false}
      - {path: 'spec.volumes[*].ephemeral.volumeClaimTemplate.metadata.labels["platform.example.com/*"]', present: false}
    advice: *advice
