apiVersion: v2
name: budget
version: 1.0.0
