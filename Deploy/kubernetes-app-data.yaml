# Adds app data to kubernetes.yaml: the app's own classes, users and files. It opens sign-up to anyone, and each pod then
# opens up to 50 connections to PostgreSQL. Every pod reads this ConfigMap, so restart those that are running.
apiVersion: v1
kind: ConfigMap
metadata: {name: belfry-app-data}
data:
  BELFRY_APP_DATA: "true"
  BELFRY_DATA_URL: http://belfry-data:1337
  # The URLs of files and the links in mail begin with this.
  BELFRY_PUBLIC_SERVER_URL: https://belfry.example.com/parse
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: belfry-data}
spec:
  replicas: 2
  selector:
    matchLabels: {app: belfry, part: data}
  template:
    metadata:
      labels: {app: belfry, part: data}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 50
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: belfry
          image: registry.example.com/belfry:0.1.0
          command: [belfry-data]
          envFrom:
            - configMapRef: {name: belfry}
            - configMapRef: {name: belfry-app-data}
            - secretRef: {name: belfry}
          ports: [{name: http, containerPort: 1337}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /readyz, port: http}, timeoutSeconds: 5}
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {requests: {cpu: 250m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: belfry-data}
spec:
  selector: {app: belfry, part: data}
  ports: [{name: http, port: 1337}]
