# Each pod is a worker, with a Docker engine of its own. All that must outlive a pod is on its volume: images, data,
# code and ktrdr's records. No credential is here or in any other object: each command brings its own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: $NAME
  labels: &labels
    app.kubernetes.io/name: ktrdr
    app.kubernetes.io/instance: $NAME
spec:
  serviceName: $NAME
  replicas: $WORKERS
  podManagementPolicy: Parallel
  # A rolling update would interrupt the runs.
  updateStrategy: { type: OnDelete }
  selector:
    matchLabels: *labels
  template:
    metadata:
      labels: *labels
      # So would an autoscaler that moves a pod to free its node.
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "false"
        karpenter.sh/do-not-disrupt: "true"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # One container to a volume, since ktrdr's locks go by process id.
      containers:
        - name: worker
          image: $IMAGE
          imagePullPolicy: IfNotPresent
          command:
            - sh
            - -c
            - |
              # Docker's networks have an MTU of 1500. On a pod network with less, large downloads would hang.
              iptables -t mangle -A FORWARD -p tcp --tcp-flags SYN,RST SYN -j TCPMSS --clamp-mss-to-pmtu
              # docker-init reaps the runs whose connection has gone. A subnet inside one of the cluster's address
              # ranges would hide that range, and a pod can't see them, so it takes the one reserved for benchmarks.
              exec docker-init -- dockerd --bip=198.19.0.1/24 --default-address-pool=base=198.19.128.0/17,size=24
          env:
            - { name: KTRDR_SUBNETS, value: 198.18.0.0/16 }
            - { name: HOME, value: /home/ktrdr }
          workingDir: /home/ktrdr
          securityContext:
            privileged: true
          resources:
            requests: { cpu: 250m, memory: 1Gi }
          startupProbe:
            exec:
              command: [docker, version]
            periodSeconds: 2
            timeoutSeconds: 10
            failureThreshold: 150
          volumeMounts:
            - { name: data, mountPath: /home/ktrdr, subPath: home }
            # The engine's overlay file systems can't lie on the pod's own.
            - { name: data, mountPath: /var/lib/docker, subPath: docker }
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 50Gi }
