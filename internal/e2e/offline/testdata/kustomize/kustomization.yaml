namespace: kustomized
resources: [app.yaml]
images: [{name: web, newTag: latest}]
configMapGenerator: [{name: settings, literals: [mode=café]}]
