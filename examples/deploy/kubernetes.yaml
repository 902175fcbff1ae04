# Three instances of a Weir program, each with a disk of its own. See docs/deployment.md.
# Replace the image and the brokers with yours.
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  # It gives each pod a name, by which peers must reach it even while it restores.
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: shop}
  ports:
    - {name: http, port: 8080}
    - {name: grpc, port: 7070}
---
apiVersion: v1
kind: Service
metadata:
  name: shop-queries
spec:
  # For clients: any ready instance answers for any key.
  selector: {app: shop}
  ports:
    - {name: grpc, port: 7070}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shop
spec:
  serviceName: shop
  replicas: 3
  # Started in turn, the first pod would restore every task before the second could take any.
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      terminationGracePeriodSeconds: 60
      # Otherwise a Service named weir-something would set WEIR_* variables, which are settings.
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001}
      containers:
        - name: shop
          image: registry.example/shop:1.0
          args:
            - --app-id=shop
            - --brokers=kafka:9092
            - --state-dir=/var/lib/weir
            - --workers=2
            - --memory=1GiB
            - --http=0.0.0.0:8080
            - --grpc=0.0.0.0:7070
            - --grpc-advertise=$(POD).shop.$(NAMESPACE).svc
            - --grpc-cert=/etc/weir/tls/tls.crt
            - --grpc-key=/etc/weir/tls/tls.key
            - --grpc-ca=/etc/weir/tls/ca.crt
            - --grpc-mutual-tls
          env:
            - name: POD
              valueFrom: {fieldRef: {fieldPath: metadata.name}}
            - name: NAMESPACE
              valueFrom: {fieldRef: {fieldPath: metadata.namespace}}
          ports:
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 7070}
          resources:
            # The budget, and room for one fetched batch of each partition.
            requests: {cpu: "2", memory: 1536Mi}
            limits: {memory: 1536Mi}
          # Nothing listens until the brokers have answered and the stores are open.
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 2
            failureThreshold: 90
          livenessProbe:
            httpGet: {path: /livez, port: http}
            timeoutSeconds: 5
          # Three failures, ten seconds apart, outlast an ordinary rebalance.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
            periodSeconds: 10
            failureThreshold: 3
          securityContext: {readOnlyRootFilesystem: true, allowPrivilegeEscalation: false}
          volumeMounts:
            - {name: state, mountPath: /var/lib/weir}
            - {name: tls, mountPath: /etc/weir/tls, readOnly: true}
      volumes:
        # A certificate for *.shop.NAMESPACE.svc and shop-queries, as a server and as a client.
        - name: tls
          secret: {secretName: shop-tls}
  volumeClaimTemplates:
    - metadata:
        name: state
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 20Gi}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: shop}
