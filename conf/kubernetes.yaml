# A nightly audit on local Spark in one pod. The image needs Java 17 or 21 and placefair.
# For executors in pods of their own, see docs/cluster.md.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: placefair
spec:
  schedule: "30 2 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # Bad input (2) and a breach (3) would only come out the same again.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: { operator: In, values: [2, 3] }
      template:
        spec:
          restartPolicy: Never
          containers:
            - name: audit
              image: registry.example.com/placefair:0.2.0
              command: [placefair, audit, /config/audit.toml, --output, /data/placefair]
              env:
                - { name: SPARK_DRIVER_MEMORY, value: 8g }
              resources:
                requests: { cpu: "8", memory: 16Gi }
              volumeMounts:
                - { name: config, mountPath: /config }
                - { name: data, mountPath: /data }
          volumes:
            - name: config
              configMap: { name: placefair }
            - name: data
              persistentVolumeClaim: { claimName: placefair }
