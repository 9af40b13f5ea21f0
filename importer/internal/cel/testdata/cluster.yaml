# What the policies of the tests refer to.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.toys.example.com}
spec:
  group: toys.example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                size: {type: integer, default: 2}
                ratio: {type: number}
                serial: {type: string}
                lit: {type: boolean}
                tags: {type: array, items: {type: string}}
                prices: {type: object, additionalProperties: {type: integer}}
                parts:
                  type: array
                  items:
                    type: object
                    required: [name]
                    properties: {name: {type: string}, count: {type: integer}}
                port: {x-kubernetes-int-or-string: true}
                owner: {type: string, nullable: true}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: limits, namespace: default, labels: {rules: sizes}}
data: {replicas: "2", apps: "web,db,1", registry: x.io/, registries: "x.io/,docker.io/,db"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: more-limits, namespace: default, labels: {rules: sizes}}
data: {replicas: "3", apps: "web,a,1,12,"}
