"""What every service runs on: Faust, probes, metrics, logs and the supervisor."""
