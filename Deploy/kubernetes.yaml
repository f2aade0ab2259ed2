# The front door, push, config and analytics, twice each, on a PostgreSQL of your own. Each pod opens up to 30
# connections to it. Put in your image, host name and ingress controller, and first make the secret, as
# docs/deployment.md shows. kubernetes-app-data.yaml adds the fourth service.
apiVersion: v1
kind: ConfigMap
metadata: {name: belfry}
data:
  BELFRY_LOG_FORMAT: json
  # Pods have no lasting addresses, so whoever connects counts as a proxy. The network policies below make that true:
  # the front door hears from the ingress controller, and the services from the front door.
  BELFRY_TRUST_PROXY: "true"
  # Loopback is `kubectl port-forward` and `kubectl exec`. Add your backend's addresses, but not the range of the
  # nodes or pods: behind a load balancer that hides its callers, the whole internet comes from there.
  BELFRY_MASTER_KEY_IPS: loopback
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: belfry-front}
spec:
  replicas: 2
  selector:
    matchLabels: {app: belfry, part: front}
  template:
    metadata:
      labels: {app: belfry, part: front}
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add BELFRY_ variables of its own, named after the Services.
      enableServiceLinks: false
      # After the pause below, a stop waits up to 10 s for requests and 15 s for gateways, and stores the outcomes.
      terminationGracePeriodSeconds: 50
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: belfry
          image: registry.example.com/belfry:0.1.0
          command: [belfry, serve]
          envFrom:
            - configMapRef: {name: belfry}
            - configMapRef: {name: belfry-app-data, optional: true}
            - secretRef: {name: belfry}
          env:
            - {name: BELFRY_PUSH_URL, value: "http://belfry-push:1337"}
            - {name: BELFRY_CONFIG_URL, value: "http://belfry-config:1337"}
            - {name: BELFRY_ANALYTICS_URL, value: "http://belfry-analytics:1337"}
          ports: [{name: http, containerPort: 1337}]
          # Five minutes, for a migration.
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          # Not /readyz: the config is served while the database is away, so this pod must stay in service.
          readinessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          # Requests still arrive for a moment after a pod is told to go.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {requests: {cpu: 250m, memory: 256Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: belfry-front}
spec:
  selector: {app: belfry, part: front}
  ports: [{name: http, port: 1337}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: belfry-push}
spec:
  replicas: 2
  selector:
    matchLabels: {app: belfry, part: push}
  template:
    metadata:
      labels: {app: belfry, part: push}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 50
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: belfry
          image: registry.example.com/belfry:0.1.0
          command: [belfry-push]
          envFrom:
            - configMapRef: {name: belfry}
            - configMapRef: {name: belfry-app-data, optional: true}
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
metadata: {name: belfry-push}
spec:
  selector: {app: belfry, part: push}
  ports: [{name: http, port: 1337}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: belfry-config}
spec:
  replicas: 2
  selector:
    matchLabels: {app: belfry, part: config}
  template:
    metadata:
      labels: {app: belfry, part: config}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 50
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: belfry
          image: registry.example.com/belfry:0.1.0
          command: [belfry-config]
          envFrom:
            - configMapRef: {name: belfry}
            - configMapRef: {name: belfry-app-data, optional: true}
            - secretRef: {name: belfry}
          ports: [{name: http, containerPort: 1337}]
          startupProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, failureThreshold: 150}
          livenessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          # Not /readyz: the config is served while the database is away, so this pod must stay in service.
          readinessProbe: {httpGet: {path: /healthz, port: http}, timeoutSeconds: 5}
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          resources: {requests: {cpu: 250m, memory: 128Mi}}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
---
apiVersion: v1
kind: Service
metadata: {name: belfry-config}
spec:
  selector: {app: belfry, part: config}
  ports: [{name: http, port: 1337}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: belfry-analytics}
spec:
  replicas: 2
  selector:
    matchLabels: {app: belfry, part: analytics}
  template:
    metadata:
      labels: {app: belfry, part: analytics}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 50
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: belfry
          image: registry.example.com/belfry:0.1.0
          command: [belfry-analytics]
          envFrom:
            - configMapRef: {name: belfry}
            - configMapRef: {name: belfry-app-data, optional: true}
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
metadata: {name: belfry-analytics}
spec:
  selector: {app: belfry, part: analytics}
  ports: [{name: http, port: 1337}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: belfry}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: belfry}
---
# The controller must put each caller's address last in X-Forwarded-For. /metrics is left out on purpose.
# For app data it must also pass WebSocket upgrades, and bodies of any size without buffering them.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: belfry}
spec:
  tls: [{hosts: [belfry.example.com], secretName: belfry-tls}]
  rules:
    - host: belfry.example.com
      http:
        paths:
          - {path: /parse, pathType: Prefix, backend: {service: {name: belfry-front, port: {name: http}}}}
          - {path: /console, pathType: Prefix, backend: {service: {name: belfry-front, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: belfry-front}
spec:
  podSelector:
    matchLabels: {app: belfry, part: front}
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: ingress}}
        # Prometheus, whose bearer token is one of apiKeys with the scope metrics.
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: http}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: belfry-services}
spec:
  podSelector:
    matchLabels: {app: belfry}
    matchExpressions: [{key: part, operator: NotIn, values: [front]}]
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {matchLabels: {app: belfry, part: front}}
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: monitoring}}
      ports: [{port: http}]
