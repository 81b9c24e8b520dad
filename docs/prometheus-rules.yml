# Alert rules for the metrics of "cairn serve". CairnServiceDown expects a scrape job named "cairn".
groups:
  - name: cairn
    rules:
      - alert: CairnServiceDown
        expr: up{job="cairn"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The service at {{ $labels.instance }} does not answer, so nothing watches or restarts its groups."
      - alert: CairnProcessAbended
        expr: cairn_process_state{state="abended"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.process }} has abended. \"cairn status\" gives the cause and the remedy."
      - alert: CairnProcessStopped
        expr: cairn_process_state{state="stopped"} == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.process }} is stopped, and the log or the trail grows meanwhile."
      - alert: CairnLag
        expr: cairn_alarm{kind="lag"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.subject }} lags by more than LAGCRITICALSECONDS."
      - alert: CairnSourceHoldsLog
        expr: cairn_alarm{kind="log"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The source holds more than LOGCRITICALMEGABYTES for {{ $labels.subject }}, or has lost its slot."
      - alert: CairnTrailDiskFilling
        expr: cairn_alarm{kind="disk"} == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The disk of trail {{ $labels.subject }} is filling."
      - alert: CairnStageInTrouble
        expr: cairn_alarm{kind=~"peer|process"} == 1 unless on (instance, subject) label_replace(cairn_process_state{state!="running"} == 1, "subject", "$1", "process", "(.*)")
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.subject }} cannot connect, or the Replicat beyond it is down."
      - alert: CairnDiscards
        expr: cairn_discards > 0
        labels: {severity: warning}
        annotations:
          summary: "The target lacks {{ $value }} changes. See \"cairn discards {{ $labels.process }}\"."
