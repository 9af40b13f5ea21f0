apiVersion: v1
kind: Service
metadata:
  name: api
spec:
  selector: {tier: web, app: shop}
  ports: [{port: 80}]
