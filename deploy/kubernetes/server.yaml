apiVersion: apps/v1
kind: Deployment
metadata: {name: reeve, namespace: reeve}
spec:
  replicas: 2
  selector:
    matchLabels: &labels {app.kubernetes.io/name: reeve}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  template:
    metadata: {labels: *labels}
    spec:
      serviceAccountName: reeve
      # They would set REEVE_* variables.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 7338
        fsGroup: 7338
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: *labels}
      containers:
        - name: reeve
          image: reeve
          imagePullPolicy: IfNotPresent
          args: [serve, --listen, "0.0.0.0:7338", --backend, kubernetes]
          env:
            - name: POD_IP
              valueFrom: {fieldRef: {fieldPath: status.podIP}}
            - {name: REEVE_ADVERTISE, value: "http://$(POD_IP):7338"}
            - name: REEVE_DATABASE_URL
              valueFrom: {secretKeyRef: {name: reeve, key: database-url}}
            - {name: REEVE_KEY_FILE, value: /etc/reeve/reeve.key}
          ports: [{name: api, containerPort: 7338}]
          # It answers nothing until a migration has ended.
          startupProbe: {httpGet: {path: /health/live, port: api}, periodSeconds: 2, failureThreshold: 300}
          livenessProbe: {httpGet: {path: /health/live, port: api}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /health/ready, port: api}, periodSeconds: 5, timeoutSeconds: 5}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: state, mountPath: /var/lib/reeve}
            - {name: scratch, mountPath: /tmp}
            - {name: key, mountPath: /etc/reeve, readOnly: true}
      volumes:
        # All that lasts is in PostgreSQL and in the cluster.
        - {name: state, emptyDir: {}}
        - {name: scratch, emptyDir: {}}
        - name: key
          secret: {secretName: reeve, defaultMode: 0440, items: [{key: key, path: reeve.key}]}
---
apiVersion: v1
kind: Service
metadata: {name: reeve, namespace: reeve}
spec:
  selector: {app.kubernetes.io/name: reeve}
  ports: [{name: api, port: 7338, targetPort: api}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: reeve, namespace: reeve}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: reeve}
---
# No lab reaches the API.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: reeve, namespace: reeve}
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: reeve}
  ingress:
    - ports: [{port: 7338}]
      from:
        - namespaceSelector:
            matchExpressions: [{key: reeve.store, operator: DoesNotExist}]
