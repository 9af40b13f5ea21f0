apiVersion: v1
kind: Namespace
metadata:
  name: trusted
  labels: {platform.example.com/trusted: "true"}
