# UNTESTED: this has not been run on Kubernetes.
#
# It needs the KubeRay operator, the image of launch/Dockerfile in a registry that the cluster
# can pull from, and a volume claim `ranslice-runs`, which only the head mounts.
#   kubectl create secret generic ranslice-token --from-literal=token=$(openssl rand -hex 32)
#   kubectl apply --filename launch/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: ranslice
spec:
  # With --resume, a second try carries on from the first one's last checkpoint.
  entrypoint: >-
    ranslice train urban-12 --method tl-dirp --ray auto --workers 4 --out /runs/tl-dirp --resume
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  submitterPodTemplate:
    spec:
      restartPolicy: Never
      containers:
        - name: submitter
          image: &image ranslice:0.1.0
          env: &token
            - {name: RAY_AUTH_MODE, value: token}
            - name: RAY_AUTH_TOKEN
              valueFrom: {secretKeyRef: {name: ranslice-token, key: token}}
  rayClusterSpec:
    rayVersion: 2.61.0
    headGroupSpec:
      rayStartParams: {num-cpus: "0"}  # the head runs the simulator and no workers
      template:
        spec:
          securityContext: {fsGroup: 1000}
          containers:
            - name: head
              image: *image
              env: *token
              resources:
                limits: {cpu: "2", memory: 4Gi}
              volumeMounts:
                - {name: runs, mountPath: /runs}
          volumes:
            - name: runs
              persistentVolumeClaim: {claimName: ranslice-runs}
    workerGroupSpecs:
      - groupName: cells
        replicas: 2
        minReplicas: 2
        maxReplicas: 2
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: *image
                env: *token
                resources:
                  limits: {cpu: "2", memory: 3Gi}
