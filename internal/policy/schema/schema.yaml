# The JSON Schema of policy files, in draft 7, which editors know best. A test holds its keys and
# choices to the parser. schema.go adds the definitions builtinKind, container, volume, mount and variable,
# and lets filledIn stand for any value.
$schema: http://json-schema.org/draft-07/schema#
title: Usher policy
description: A document of the kind Policy, Exceptions or Values.
type: [object, "null"]
required: [apiVersion, kind]
properties:
  apiVersion: &apiVersion
    description: The version of the format.
    enum: [usher.internal/v1]
  kind:
    description: A Policy has rules. Exceptions lifts rules of any policy, for one team's namespaces. Values are one cluster's.
    enum: [Policy, Exceptions, Values]
if:
  type: object
  required: [kind]
  properties:
    kind: {enum: [Exceptions]}
then: {$ref: "#/definitions/Exceptions"}
else:
  if:
    type: object
    required: [kind]
    properties:
      kind: {enum: [Values]}
  then: {$ref: "#/definitions/Values"}
  else: {$ref: "#/definitions/Policy"}

definitions:
  # The loader takes 1 and "1" for the same text.
  text: &text
    type: [string, number, boolean]
  texts: &texts
    type: array
    minItems: 1
    items: *text
  textMap: &textMap
    type: object
    additionalProperties: *text
  amount: &amount
    type: [string, number]
  path: &path
    type: string
    pattern: '^([^$./]|\$(pod|container|item|request|old|namespace|lookup)([.\[]|$))'
  # Within some and every, a path may start at a name of the author's.
  testedPath: &testedPath
    type: string
    pattern: '^[^./]'
  reference: &reference
    type: string
    pattern: '\$\{\{'
  namespaceName: &namespaceName
    type: [string, integer]
    pattern: '^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$'
  target:
    anyOf:
      - $ref: "#/definitions/builtinKind"
      - {type: string, pattern: '^[A-Z]|[/*]'}
  # A kind with no group is a built-in one, unless the policy has workloads.
  knownTarget:
    anyOf:
      - $ref: "#/definitions/builtinKind"
      - pattern: '[/*( ]'
  knownKinds: &knownKinds
    properties:
      kinds: {items: {$ref: "#/definitions/knownTarget"}}
  resourceName:
    anyOf:
      - enum: [cpu, memory, ephemeral-storage]
      - {type: string, pattern: '^hugepages-|/'}
  amounts: &amounts
    type: object
    propertyNames: {$ref: "#/definitions/resourceName"}
    additionalProperties: *amount
  containerTypes: &containerTypes
    type: array
    minItems: 1
    items: {enum: [init, sidecar, regular, ephemeral]}
  conditions: &conditions
    type: array
    minItems: 1
    items: {$ref: "#/definitions/condition"}
  # Outside some and every, a path has one of the fixed starts.
  outerConditions: &outerConditions
    <<: *conditions
    allOf: [{items: {$ref: "#/definitions/knownStarts"}}]
  knownStarts:
    properties:
      path: *path
      some: *path
      every: *path
      anyOf: &knownStarts {items: {$ref: "#/definitions/knownStarts"}}
      allOf: *knownStarts
      not: {$ref: "#/definitions/knownStarts"}
  filledIn:
    description: A value that is filled in at load.
    type: string
    pattern: '\$\{\{\s*\$values[.\[]'

  labelSelector: &labelSelector
    type: [object, "null"]
    additionalProperties: false
    properties:
      matchLabels:
        <<: *textMap
        description: Labels that must all be there, with these values.
      matchExpressions:
        description: Terms that must all hold.
        type: array
        items:
          type: object
          additionalProperties: false
          required: [key, operator]
          properties:
            key: {<<: *text, description: The label's name.}
            operator: {description: How the label is tested., enum: [In, NotIn, Exists, DoesNotExist]}
            values: {description: The values for In and NotIn., type: array, items: *text}

  Policy:
    type: [object, "null"]
    additionalProperties: false
    required: [rules]
    if: {required: [workloads]}
    else:
      properties:
        except: {items: *knownKinds}
        rules:
          items:
            properties:
              match: *knownKinds
              except: {items: *knownKinds}
              lookup:
                additionalProperties:
                  properties:
                    kind: {$ref: "#/definitions/knownTarget"}
    properties:
      apiVersion: *apiVersion
      kind: {description: A list of rules., enum: [Policy]}
      name:
        <<: *namespaceName
        description: Gives the policy webhook entries of its own. Documents with no name make up one policy, default.
      rules:
        description: The rules. Mutations run in order, and then all checks.
        type: [array, "null"]
        items: {$ref: "#/definitions/rule"}
      namespaceSelector:
        <<: *labelSelector
        description: Covers only the namespaces with these labels. It does not limit cluster-scoped kinds.
      includeNamespaces:
        description: Covers kube-system or kube-node-lease, which are left out by default. Usher's own namespace is never covered.
        type: [array, "null"]
        items: *namespaceName
      objectSelector:
        <<: *labelSelector
        description: Covers only the objects with these labels. Whoever writes an object chooses its labels.
      matchConditions:
        description: CEL conditions that the API server tests before it calls Usher. Offline, they count as met.
        type: [array, "null"]
        items:
          type: object
          additionalProperties: false
          required: [name, expression]
          properties:
            name: {<<: *text, description: A name that no other condition of the policy has.}
            expression: {<<: *text, description: "CEL over request, object, oldObject and authorizer. If it is false, Usher is not called."}
      failurePolicy:
        description: What the API server does when Usher does not answer. The default, Fail, refuses the request.
        enum: [Fail, Ignore]
      timeoutSeconds:
        description: How long the API server waits for an answer. The default is 10.
        type: [integer, string]
        pattern: '^[0-9]+$'
        minimum: 1
        maximum: 30
      plurals:
        description: "The plurals of custom kinds that Usher would guess wrong, as in {Mouse: mice}."
        type: object
        additionalProperties: {type: string}
      workloads:
        description: 'Custom kinds that hold pod templates, each with a path or a list of paths, as in {argoproj.io/v1alpha1/Rollout: spec.template}. A path may have [*] or ["*"].'
        type: [object, "null"]
        additionalProperties: {type: [string, array], items: {type: string}, minItems: 1}
      annotate:
        description: Gives a new Pod that this policy's rules changed the annotation usher.internal/changed-by, with their names.
        type: boolean
      limitRanges:
        description: Makes the server read LimitRanges. Templates are judged with their defaults, and defaultResources and inject stay within them.
        type: boolean
      action:
        description: The action of each rule in this document that has none of its own.
        enum: &actions [enforce, warn, audit]
      values: &values
        description: "Defaults for ${{ $values.NAME }}, which is filled in at load. A document of the kind Values overrides them by name."
        type: [object, "null"]
        propertyNames: {pattern: '^[-\w]+$'}
      accept: &accept
        description: IDs of the warnings at load that are accepted in this document, so that they pass --strict.
        type: [array, "null"]
        items: *text
      except:
        description: Exceptions to every rule in this document.
        type: [array, "null"]
        items: {$ref: "#/definitions/exception"}

  match:
    type: [object, "null"]
    additionalProperties: false
    properties: &selectorKeys
      kinds:
        description: Targets, each as [group/][version/]Kind[/subresource], such as Pod, Deployment/scale or example.com/v1/Widget. "*" is every namespaced kind.
        type: array
        minItems: 1
        items: {$ref: "#/definitions/target"}
      operations:
        description: In a match, the default is CREATE and UPDATE, or the one operation that a subresource has.
        type: array
        minItems: 1
        items: {enum: [CREATE, UPDATE, DELETE, CONNECT]}
      namespaces: {<<: *texts, description: Names of namespaces. * is any text.}
      names: {<<: *texts, description: Names of objects. * is any text. A workload's Pods have other names than the workload.}
      users: {<<: *texts, description: Names of requesters. * is any text. A workload's Pods are made by a controller's user.}
      userGroups: {<<: *texts, description: Groups of which the requester is in at least one. * is any text.}
      labels: {<<: *textMap, description: Labels that must all be there. * is any text. A pod rule reads those of the Pod or the template.}
      annotations: {<<: *textMap, description: 'Annotations that must all be there. * in a key is any text, and the value "*" is any value.'}
      where: {<<: *outerConditions, description: Conditions that must all hold. With $container or $item they pick containers or items one by one.}
      containers: {<<: *texts, description: Picks containers by name. * is any text.}
      images: {<<: *texts, description: Picks containers by image. * is any text. redis is every tag of docker.io/library/redis.}
      containerTypes: {<<: *containerTypes, description: Picks containers by type.}

  exception:
    type: object
    additionalProperties: false
    properties: &exceptionKeys
      <<: *selectorKeys
      action: {description: "Softens the rule. Without it, the rule does not apply.", enum: [warn, audit]}
      until: {description: "The exception's last day, in UTC, as YYYY-MM-DD.", type: string, pattern: '^[0-9]{4}-[0-9]{2}-[0-9]{2}$'}
      reason: {<<: *text, description: Why the exception is there. usher check --explain shows it.}
      controls:
        description: Lifts only these controls of a podSecurity rule.
        type: array
        minItems: 1
        items:
          enum: [allowPrivilegeEscalation, appArmorProfile, capabilities_baseline, capabilities_restricted, hostNamespaces,
            hostPathVolumes, hostPorts, hostProbesAndHostLifecycle, privileged, procMount, procMount_restricted, restrictedVolumes,
            runAsNonRoot, runAsUser, seLinuxOptions, seccompProfile_baseline, seccompProfile_restricted, sysctls, windowsHostProcess]

  Exceptions:
    type: object
    additionalProperties: false
    required: [namespaces, except]
    properties:
      apiVersion: *apiVersion
      kind: {description: A team's exceptions., enum: [Exceptions]}
      accept: *accept
      namespaces:
        description: The only namespaces in which these exceptions hold, each by its full name. Review every change to this list.
        type: array
        minItems: 1
        items: *namespaceName
      except:
        description: The exceptions. Any one is enough. None exempts a cluster-scoped object.
        type: [array, "null"]
        items:
          type: object
          additionalProperties: false
          required: [rules]
          allOf: [*knownKinds]
          properties:
            <<: *exceptionKeys
            rules:
              description: The rules to lift, each as RULE or POLICY/RULE.
              type: array
              minItems: 1
              items: {<<: *text, pattern: '^[^*]*$'}

  Values:
    type: object
    additionalProperties: false
    required: [values]
    properties:
      apiVersion: *apiVersion
      kind: {description: One cluster's values., enum: [Values]}
      values: {<<: *values, description: Values that replace those of the same names in the policies. Review them as you do a policy.}

  condition:
    description: A path with tests of what is there, or one of anyOf, allOf, not, some and every.
    type: object
    additionalProperties: false
    anyOf: [{required: [path], minProperties: 2}, {required: [anyOf]}, {required: [allOf]}, {required: [not]}, {required: [some]}, {required: [every]}]
    dependencies:
      anyOf: &alone {maxProperties: 1}
      allOf: *alone
      not: *alone
      some: {required: [where], propertyNames: {enum: [some, as, where, count]}}
      every: {required: [require], propertyNames: {enum: [every, as, where, require]}}
      path: {propertyNames: {not: {enum: [as, where, require]}}}
    properties:
      anyOf: {<<: *conditions, description: Holds if one of these conditions does.}
      allOf: {<<: *conditions, description: Holds if all of these conditions do.}
      not: {description: Holds if this condition does not., $ref: "#/definitions/condition"}
      some: {<<: *testedPath, description: "The path of a list. Holds if an item passes where, or as many as count says."}
      every: {<<: *testedPath, description: The path of a list. Holds if each item that passes where passes require.}
      as: {<<: *text, pattern: '^[-\w]+$', description: "Makes the item of some or every $NAME. The default is $it."}
      where: {<<: *conditions, description: "Conditions on the item of some or every. [*] means some item."}
      require: {<<: *conditions, description: "Conditions that each item of every must pass. [*] means every item."}
      path:
        <<: *testedPath
        description: >-
          The field to test, such as spec.ports[*].port or metadata.labels["example.com/team"]. It starts at the object, or at
          $pod, $container, $item, $request, $old, $namespace, $lookup.NAME or the item of a some or an every.
      optional: {description: "Lets an absent value pass, and in require also a reference that has no value.", type: boolean}
      present: {description: Whether the value must be there. Null counts as absent., type: boolean}
      equals: &operand
        description: The value is this. An absent value fails.
        type: [string, number, boolean, array, object]
      oneOf: &operands
        description: The value is one of these. A star is only a star. An absent value fails.
        type: [array, string]
        pattern: '\$\{\{'
        minItems: 1
      noneOf: &noneOf {<<: *operands, description: The value is none of these. A star is only a star. An absent value passes.}
      like: &like {<<: *operands, items: *text, description: "The value matches one of these patterns, in which * is any text. An absent value fails."}
      notLike: &notLike {<<: *operands, items: *text, description: "The value matches none of these patterns, in which * is any text. An absent value passes."}
      regex: &regex {<<: *text, description: The whole value matches this RE2 expression. An absent value fails.}
      contains: {<<: *operand, description: The value is a list with this item. An absent value fails.}
      min: &min {<<: *amount, description: The value is a number or quantity of at least this. An absent value fails.}
      max: &max {<<: *amount, description: The value is a number or quantity of at most this. An absent value fails.}
      above: &above {<<: *amount, description: The value is a number or quantity greater than this. An absent value fails.}
      below: &below {<<: *amount, description: The value is a number or quantity less than this. An absent value fails.}
      count:
        description: How many items the list or map has, or how many pass the where of some. An absent list has 0.
        type: object
        additionalProperties: false
        minProperties: 1
        properties:
          min: {<<: *amount, description: The fewest items.}
          max: {<<: *amount, description: The most items.}
      keys:
        description: Tests that every key of the map must pass. An absent map passes.
        type: object
        additionalProperties: false
        minProperties: 1
        properties: {equals: *operand, oneOf: *operands, noneOf: *noneOf, like: *like, notLike: *notLike, regex: *regex, min: *min, max: *max, above: *above, below: *below}
      selects: {<<: [*reference, *textMap], type: [object, string], description: The value is a label selector that matches these labels.}
      selectedBy:
        description: "The value is labels that this selector matches: a plain map, or matchLabels and matchExpressions."
        anyOf:
          - *reference
          - *textMap
          - type: object
            additionalProperties: false
            properties:
              matchLabels: {type: [object, string, "null"]}
              matchExpressions:
                <<: *reference
                type: [array, string]
                items:
                  type: object
                  additionalProperties: false
                  required: [key, operator]
                  if: {properties: {operator: {enum: [In, NotIn]}}}
                  then: {required: [values]}
                  properties:
                    key: *text
                    operator: {enum: [In, NotIn, Exists, DoesNotExist]}
                    values: {<<: *reference, type: [array, string]}
      immutable: {description: "Once set, the value is neither changed nor removed. Only in require.", type: boolean}

  rule:
    description: Selects requests, and does one thing to them. It has exactly one verb.
    type: object
    additionalProperties: false
    required: [name]
    oneOf:
      - required: [require]
      - required: [deny]
      - required: [requireResources]
      - required: [requireImages]
      - required: [podSecurity]
      - required: [inject]
      - required: [defaultResources]
      - required: [rewriteImages]
      - required: [default]
      - required: [set]
      - required: [append]
      - required: [remove]
    properties:
      name:
        <<: *text
        description: Names the rule in findings, metrics and exceptions.
        pattern: '^[A-Za-z0-9][-A-Za-z0-9_.]{0,62}$'
      match: {description: Which requests the rule is for. All keys must hold., $ref: "#/definitions/match"}
      except:
        description: Exceptions to the rule. Any one is enough.
        type: [array, "null"]
        items: {$ref: "#/definitions/exception"}
      each: {<<: *path, description: "The path of a list. The rule runs for each item, which is $item."}
      action:
        description: enforce is the default. warn admits the object unchanged and tells the requester. audit only logs and counts.
        enum: *actions
      accept: {<<: *accept, description: "IDs of the warnings at load that are accepted in this rule, so that they pass --strict."}
      advice: {<<: *text, description: Text that is added to the rule's findings.}
      lookup:
        description: Other objects that the rule reads. Each key NAME is then $lookup.NAME.
        type: object
        additionalProperties:
          type: object
          additionalProperties: false
          required: [kind]
          properties:
            kind: {description: The kind of the other objects. Secrets cannot be read., $ref: "#/definitions/target"}
            namespace: {<<: *text, description: 'One namespace, or "*" for all. The default is that of the request.'}
            name: {<<: *text, description: "The object's name, which may hold ${{ }}. Without it, the result is a list."}
            where: {<<: *outerConditions, description: "Conditions whose paths start at the other object, and whose ${{ }} read the request's side."}

      require: {<<: *outerConditions, description: "Verb: refuses an object unless all these conditions hold. [*] means every item."}
      deny: {description: "Verb: refuses whatever the rule selects, with this message.", type: string}
      podSecurity:
        description: "Verb: enforces this Pod Security Standard."
        anyOf:
          - &level {description: The standard., enum: [baseline, restricted]}
          - type: object
            additionalProperties: false
            required: [level]
            properties:
              level: *level
              version:
                description: The version of Kubernetes whose standard it is. Without it, a later Usher has a later standard.
                type: string
                pattern: '^(latest|v1\.(2[5-9]|3[0-7]))$'
      requireResources:
        description: "Verb: checks each container's requests and limits."
        type: object
        additionalProperties: false
        properties:
          requests: &resourceNames
            description: Resources that must have a request. A pod-level value counts.
            type: array
            minItems: 1
            items: {$ref: "#/definitions/resourceName"}
          limits: {<<: *resourceNames, description: Resources that must have a limit. A pod-level value counts.}
          min: {<<: *amounts, description: "The least that a request or limit may be, by resource."}
          max: {<<: *amounts, description: "The most that a request or limit may be, by resource."}
          maxRatio: {<<: *amounts, description: "The most that a limit divided by its request may be, by resource."}
          explicit: {description: A template's author must have written the values. Defaults do not count., type: boolean}
      requireImages:
        description: "Verb: checks each container's image, in its full form: redis:7 is docker.io/library/redis:7."
        type: object
        additionalProperties: false
        properties:
          registries: {<<: *texts, description: "Prefixes that an image must start with, on whole path segments."}
          denyTags: {<<: *texts, description: Tags to refuse. No tag and no digest means latest.}
          digest: {description: An image must have a digest., type: boolean}

      inject:
        description: "Verb: adds containers, volumes, mounts and variables. An item whose name is there already is left as it is."
        type: object
        additionalProperties: false
        properties:
          sidecars: &containers
            description: "Native sidecars: they go first in initContainers, with restartPolicy Always."
            type: array
            minItems: 1
            items: {$ref: "#/definitions/container"}
          initContainers: {<<: *containers, description: Init containers.}
          containers: {<<: *containers, description: Regular containers. One that keeps running stops a Job from completing.}
          first: {description: Puts initContainers and containers before the pod's own., type: boolean}
          volumes: {<<: *containers, description: Volumes., items: {$ref: "#/definitions/volume"}}
          app:
            description: What the pod's own containers get.
            type: object
            additionalProperties: false
            properties:
              volumeMounts: {<<: *containers, description: "Mounts, unless the path is mounted already.", items: {$ref: "#/definitions/mount"}}
              env: {<<: *containers, description: "Variables, unless the name is set already.", items: {$ref: "#/definitions/variable"}}
              containerTypes: {<<: *containerTypes, description: Which of the pod's own containers get them. The default is regular.}
      defaultResources:
        description: "Verb: fills the requests and limits that are absent, and never makes a pod invalid."
        type: object
        additionalProperties: false
        properties:
          requests: {<<: *amounts, description: "Default requests, as in {cpu: 100m}."}
          limits: {<<: *amounts, description: Default limits. Each is raised to the container's own request.}
      rewriteImages:
        description: "Verb: replaces the prefix of an image, and keeps its tag and digest. The longest from that fits wins."
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [from, to]
          properties:
            from: {description: 'The prefix to replace, such as docker.io. "*" is any other registry.', type: string}
            to: {description: "The new prefix, such as mirror.example.com/hub.", type: string}
      default:
        description: "Verb: writes values where there are none."
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [path, value]
          properties:
            <<: &edit
              path: {<<: *path, description: "The field to write. Missing parent objects are made, but never a list's item."}
              value: {<<: *operand, description: "What to write. In text, ${{ PATH }} stands for that field's value."}
            replaceZero: {description: 'Also replaces 0, "" and false.', type: boolean}
      set:
        description: "Verb: writes values, over any that are there."
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [path, value]
          properties: *edit
      append:
        description: "Verb: adds items to lists, unless they are there already."
        type: array
        minItems: 1
        items:
          type: object
          additionalProperties: false
          required: [path, value]
          properties:
            <<: *edit
            key: {description: "The field that identifies an item, such as name. Without it, whole items are compared.", type: string}
            first: {description: Puts the item at the front of the list., type: boolean}
      remove:
        description: "Verb: takes out the fields at these paths."
        type: array
        minItems: 1
        items: *path
