# One pod on each of four nodes, with no ssh and no shared file system. Kubernetes 1.29 or later.
#   openssl rand -hex 16 | kubectl create secret generic shakedown --from-file=token=/dev/stdin
#   kubectl apply -f kubernetes-job.yaml
#   kubectl logs -f --tail=-1 -l job-name=shakedown,batch.kubernetes.io/job-completion-index=0
# For another number of nodes, change completions, parallelism and SHAKEDOWN_RANKS together.
apiVersion: v1
kind: Service
metadata:
  name: shakedown
spec:
  clusterIP: None # headless: it gives each pod a name in DNS
  publishNotReadyAddresses: true
  selector:
    job-name: shakedown
---
apiVersion: batch/v1
kind: Job
metadata:
  name: shakedown
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  # No retries. With backoffLimit: 0, one failed pod would end the others before the verdict.
  backoffLimitPerIndex: 0
  activeDeadlineSeconds: 3600
  template:
    spec:
      subdomain: shakedown
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsUser: 65534
        runAsGroup: 65534
        fsGroup: 65534 # lets that user read the token
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  job-name: shakedown
      containers:
        - name: shakedown
          image: registry.example.org/shakedown # yours, with the package in /opt/shakedown
          command: [/opt/shakedown/bin/shakedown]
          # Pods start minutes apart while nodes pull the image.
          args: [check, --level, standard, --join-timeout, 10min, --budget, 45min, --out, none]
          # Ask for each node's GPUs and RDMA NICs, or only its CPUs and the pod network are tested:
          # resources: {limits: {nvidia.com/gpu: 8, rdma/hca: 1}}
          # securityContext: {capabilities: {add: [IPC_LOCK]}}
          env:
            # The rank is JOB_COMPLETION_INDEX, which Kubernetes sets.
            - name: SHAKEDOWN_RANKS
              value: "4"
            - name: SHAKEDOWN_COORDINATOR
              value: shakedown-0.shakedown:7400
            - name: SHAKEDOWN_TOKEN_FILE
              value: /etc/shakedown/token
            # Findings name the node, and not the pod.
            - name: SHAKEDOWN_NODE_NAME
              valueFrom:
                fieldRef:
                  fieldPath: spec.nodeName
          volumeMounts:
            - {name: token, mountPath: /etc/shakedown, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
      volumes:
        - name: token
          secret: {secretName: shakedown, defaultMode: 288} # 0440
        - name: shm # a container's own 64 MB is too little for NCCL and libfabric
          emptyDir: {medium: Memory}
