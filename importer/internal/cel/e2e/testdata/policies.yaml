# Each entry becomes a ValidatingAdmissionPolicy and its binding, with namespaces of their own.
# `check` is short for one validation. `namespaces` lists their labels, and `stored` the ConfigMap that is put into the first.

has:
  kind: Pod
  check: has(object.spec.hostname) || has(object.spec.hostPID) && has(object.spec.initContainers)
missing-field:
  kind: Pod
  check: object.metadata.labels.app != 'web'
missing-field-ignored:
  kind: Pod
  check: object.metadata.labels.app == 'web'
  spec: {failurePolicy: Ignore}
absorbed-errors:
  kind: Pod
  check: object.spec.securityContext.runAsUser > 0 || !(object.spec.securityContext.runAsNonRoot && object.spec.nodeSelector.app == 'db')
optionals:
  kind: Pod
  check: >-
    object.metadata.?labels[?'x.io/web'].or(object.spec.?nodeSelector.tier).orValue('web') in ['web', 'db', '', '1']
    && object.metadata.?annotations.note.hasValue()
optional-maps:
  kind: Pod
  check: object.spec.?hostname.optMap(h, h == 'web').orValue(false) || object.metadata.?labels.?app == object.spec.?nodeSelector.?app
ternary:
  kind: Pod
  check: "object.spec.containers[0].image != 'web' && has(object.spec.volumes) ? !object.spec.securityContext.runAsNonRoot : size(object.spec.containers) == 1"
all-containers:
  kind: Pod
  check: variables.all.all(c, c.?securityContext.?runAsUser.orValue(1) > 0)
  spec: &containers
    variables:
      - {name: init, expression: "object.spec.?initContainers.orValue([])"}
      - {name: all, expression: "object.spec.containers + variables.init + (has(object.spec.ephemeralContainers) ? object.spec.ephemeralContainers : [])"}
pod-or-containers:
  kind: Pod
  check: >-
    object.spec.securityContext.?runAsUser.orValue(0) > 0 && variables.all.all(c, c.?securityContext.?runAsUser.orValue(1) > 0)
    || variables.all.all(c, c.?securityContext.?runAsUser.orValue(0) > 0)
  spec: *containers
join:
  kind: Pod
  check: >-
    object.spec.?volumes.orValue([]).filter(v, has(v.hostPath)).all(v,
    variables.all.all(c, c.?volumeMounts.orValue([]).all(m, m.name != v.name || m.readOnly)))
  spec: *containers
exists-absorbs:
  kind: Pod
  check: object.spec.containers.exists(c, c.env.exists(e, e.value != 'web'))
exists-one:
  kind: Pod
  check: object.spec.containers.exists_one(c, c.securityContext.?runAsUser.orValue(0) > 0)
filter-and-map:
  kind: Pod
  check: "!(object.spec.containers[0].name in object.spec.volumes.filter(v, has(v.emptyDir)).map(v, v.name))"
counts:
  kind: Pod
  check: size(variables.all) <= 3 && size(variables.all.filter(c, has(c.args))) >= 1
  spec: *containers
lists:
  kind: Pod
  check: >-
    object.spec.containers.exists(c, c.securityContext.capabilities.drop == ['ALL'] || 'KILL' in c.securityContext.capabilities.drop)
    || object.spec.securityContext.supplementalGroups[1] >= 1
images:
  kind: Pod
  check: object.spec.containers.all(c, !c.image.startsWith('docker.io/') && !c.image.endsWith(':latest') && !c.image.contains('x.io:'))
image-parts:
  kind: Pod
  check: >-
    object.spec.containers.exists(c, c.image.split('/')[c.image.split('/').size() - 1].split(':')[0] == 'web' && size(c.image.split('/')) < 3)
quantities:
  kind: Pod
  check: >-
    object.spec.containers.all(c, !has(c.resources.limits) || quantity(c.resources.limits.?memory.orValue('1')).isLessThan(quantity('1025Mi'))
    && !quantity(c.resources.limits.?cpu.orValue('1')).isGreaterThan(quantity('1')))
quantity-pairs:
  kind: Pod
  check: object.spec.containers.exists(c, quantity(c.resources.requests.memory).compareTo(quantity(c.resources.limits.memory)) == 0)
quantities-as-text:
  kind: Pod
  check: object.spec.containers.exists(c, c.resources.requests.memory == c.resources.limits.memory || c.resources.limits.memory == '1Gi')
bound-names:
  kind: Pod
  check: object.spec.containers.exists(c, c.name + '-1' == object.metadata.name || c.name in object.metadata.?annotations.orValue({}))
template:
  kind: Deployment
  check: object.spec.template.spec.containers.all(c, c.image.contains(':')) && object.spec.replicas < 4
template-is-no-pod:
  kind: Deployment
  check: object.spec.template.spec.containers.exists(c, !has(c.resources.requests)) && !has(object.spec.template.spec.tolerations)
match-conditions:
  kind: Deployment
  check: object.spec.replicas >= 2
  spec:
    matchConditions: &conditions
      - {name: labelled, expression: "object.metadata.labels.app != 'web'"}
      - {name: running, expression: "!has(object.spec.paused)"}
match-conditions-ignored:
  kind: Deployment
  check: object.spec.replicas >= 2
  spec: {matchConditions: *conditions, failurePolicy: Ignore}
params:
  kind: Deployment
  check: >-
    object.spec.replicas <= int(params.data.replicas) && (object.metadata.?labels.app.orValue('web') in params.data.apps.split(',')
    || object.spec.template.spec.containers.all(c, c.image.startsWith(params.data.registry)))
  spec: {paramKind: &configMap {apiVersion: v1, kind: ConfigMap}}
  binding: {paramRef: {name: limits, namespace: default, parameterNotFoundAction: Deny}}
params-in-loops:
  kind: Pod
  check: >-
    object.spec.containers.all(c, params.data.registries.split(',').exists(r, c.image.startsWith(r)) || c.name == 'db')
    && params.data.apps.split(',').all(a, a != object.metadata.?labels.app.orValue('1') || has(object.spec.hostPID))
    || params.data.apps.split(',').all(a, !object.metadata.annotations.?note.orValue('db').contains(a))
  spec: {paramKind: *configMap}
  binding: {paramRef: {name: limits, namespace: default, parameterNotFoundAction: Deny}}
params-by-selector:
  kind: Deployment
  check: object.spec.replicas <= int(params.data.replicas) && object.metadata.?labels.app.orValue('web') in params.data.apps.split(',')
  spec: {paramKind: *configMap}
  binding: {paramRef: {selector: {matchLabels: {rules: sizes}}, namespace: default, parameterNotFoundAction: Deny}}
params-of-namespace:
  kind: Deployment
  check: &own object.metadata.name.startsWith(params.data.prefix)
  spec: {paramKind: *configMap}
  binding: {paramRef: {name: own, parameterNotFoundAction: Deny}}
  namespaces: [{}, {}]
  stored: {prefix: web}
params-may-be-missing:
  kind: Deployment
  check: *own
  spec: {paramKind: *configMap}
  binding: {paramRef: {name: own, parameterNotFoundAction: Allow}}
  namespaces: [{}, {}]
  stored: {prefix: web}
regexes:
  kind: ConfigMap
  check: object.data.note.matches('^w.*b$') || object.data.web.matches('db$|^[0-9]+') || object.data.size.matches('b.d')
line-ends:
  kind: ConfigMap
  check: "!object.?data.orValue({}).exists(k, object.data[k].matches('web.*b') || object.data[k].contains('db') || object.data[k].startsWith('*'))"
cases:
  kind: ConfigMap
  check: object.?data.orValue({}).exists(k, object.data[k].lowerAscii() == 'web' || object.data[k].upperAscii().endsWith('B'))
text-sizes:
  kind: ConfigMap
  check: size(object.data.note) <= 3 && object.metadata.name.size() > 2
numbers-in-text:
  kind: ConfigMap
  check: int(object.data.size) >= 7 || int(object.data.note) < 12 || isQuantity(object.data.web)
types:
  kind: ConfigMap
  check: object.data.size == 1 || object.data.note == true || object.data.web in ['1', 'true', '007', '${{ kind }}', '*', '']
keys:
  kind: ConfigMap
  check: object.metadata.?annotations.orValue({}).all(k, !k.startsWith('x.io/') || k == 'x.io/a')
keys-and-values:
  kind: ConfigMap
  check: object.metadata.annotations.exists(k, k.endsWith('web') && size(object.metadata.annotations[k]) > 2) && size(object.metadata.annotations) < 4
keys-of-a-struct:
  kind: Pod
  check: object.spec.volumes.all(v, v.all(k, k in ['name', 'emptyDir', 'projected']))
two-variables:
  kind: ConfigMap
  check: object.metadata.labels.all(k, v, k != 'tier' || v != 'a') && object.metadata.labels.exists(k, v, v != '')
namespace:
  kind: ConfigMap
  check: namespaceObject.metadata.labels.env == 'dev' || namespaceObject.metadata.name.endsWith('-2') && request.name != 'db'
  namespaces: [{env: prod}, {env: dev}, {}]
request:
  kind: ConfigMap
  check: >-
    request.operation == 'CREATE' && request.kind.kind == 'ConfigMap' && request.resource.resource == 'configmaps' && request.dryRun && oldObject == null
    && 'system:masters' in request.userInfo.groups && !has(request.subResource) && request.namespace in 'request-0, other'.split(', ')
  namespaces: [{}, {}]
selectors:
  kind: ConfigMap
  check: "false"
  spec:
    matchConstraints:
      namespaceSelector: {matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}
      objectSelector: {matchExpressions: [{key: app, operator: Exists}]}
  namespaces: [{env: prod}, {env: dev}, {}]
names:
  kind: ConfigMap
  check: "false"
  spec:
    matchConstraints:
      excludeResourceRules: [{apiGroups: ["*"], apiVersions: ["*"], resources: ["*"], operations: [CREATE], resourceNames: [db]}]
  binding:
    matchResources:
      resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps, secrets], operations: ["*"], resourceNames: [web, db]}]
updates:
  kind: ConfigMap
  operation: UPDATE
  check: object.?data.?note == oldObject.?data.?note || oldObject.metadata.labels.app != 'web' && has(object.data.size)
deletions:
  kind: ConfigMap
  operation: DELETE
  check: object == null && oldObject.data.note != 'web' && has(oldObject.metadata.labels)
null-rules:
  kind: Role
  check: object.rules == null || size(object.rules) > 0 && !object.rules.exists(r, 'secrets' in r.resources && r.resourceNames.exists(n, n == 'db'))
sets:
  kind: Role
  check: object.rules.all(r, sets.contains(['get', 'list'], r.verbs) || !sets.intersects(r.apiGroups, ['', '*']))
int-or-text:
  kind: PodDisruptionBudget
  check: int(object.spec.?maxUnavailable.orValue(1)) > 0 || string(object.spec.maxUnavailable) == '25%'
custom-scalars:
  kind: Widget
  check: object.spec.size > 1 && object.spec.?ratio.orValue(1.0) < 2.5 || object.spec.serial == '1' || object.spec.lit == false
custom-collections:
  kind: Widget
  check: has(object.spec.tags) && object.spec.tags.all(t, t != '1') || object.spec.prices.exists(k, object.spec.prices[k] > object.spec.size)
custom-items:
  kind: Widget
  check: object.spec.parts.all(p, p.count < object.spec.size)
  spec: {failurePolicy: Ignore}
more-optionals:
  kind: ConfigMap
  check: >-
    object.?data.optFlatMap(d, d.?note) == optional.none() || object.data.?web == optional.of('web')
    || dyn(object.metadata.?labels.app.value()) != '' && object.metadata.labels != {'app': 'web'}
constants:
  kind: Widget
  check: >-
    object.spec.size >= 2 * 3 - 4 && object.spec.size > -1 && size(object.spec.?parts.orValue([]).map(p, has(p.count), p.name)) + 1 <= 2
    || object.spec.serial == ['w', ' x '.trim().replace('x', 'eb')].join('') || sets.equivalent(object.spec.tags, ['web', 'db'])
authorizer:
  kind: ConfigMap
  check: has(object.data.note)
  spec:
    matchConditions:
      - {name: may-read, expression: "authorizer.requestResource.check('get').allowed() && request.name != 'db'"}
