# One workload of each kind. No name has a dash, so that the name of what they own starts with theirs.
- apiVersion: apps/v1
  kind: Deployment
  metadata: {name: deploy, annotations: {example.com/copied: to-its-replica-set}}
  spec:
    minReadySeconds: 3
    selector:
      matchLabels: {app: deploy, cost-centre: web}
      matchExpressions: [{key: canary, operator: DoesNotExist}, {key: zone, operator: NotIn, values: [far]}]
    template:
      metadata: {labels: {app: deploy, cost-centre: web, team: a}}
      spec: &pod
        containers: &containers [{name: app, image: "app:1"}]
        tolerations: [{operator: Exists}]
- apiVersion: apps/v1
  kind: ReplicaSet
  metadata: {name: set}
  spec: {selector: {matchLabels: {set: a}}, template: {metadata: {labels: {set: a, app: set}}, spec: *pod}}
- apiVersion: v1
  kind: ReplicationController
  metadata: {name: copies}
  spec: {selector: {copies: a}, template: {metadata: {labels: {copies: a}}, spec: *pod}}
- apiVersion: apps/v1
  kind: StatefulSet
  metadata: {name: db}
  spec:
    replicas: 2
    serviceName: db
    podManagementPolicy: Parallel
    selector: {matchLabels: {db: a}}
    template: {metadata: {labels: {db: a}}, spec: *pod}
    volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
- apiVersion: apps/v1
  kind: DaemonSet
  metadata: {name: agent}
  spec: {selector: {matchLabels: {agent: a}}, template: {metadata: {labels: {agent: a}}, spec: *pod}}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: batch}
  spec:
    completionMode: Indexed
    completions: 2
    parallelism: 2
    template: &once {metadata: {labels: {app: once}}, spec: {containers: *containers, restartPolicy: Never}}
- apiVersion: batch/v1
  kind: CronJob
  metadata: {name: cron}
  spec: {schedule: "0 0 29 2 *", jobTemplate: {spec: {template: *once}}}
