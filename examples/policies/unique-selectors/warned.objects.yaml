apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: shop, tier: web}
  ports: [{port: 80}]
