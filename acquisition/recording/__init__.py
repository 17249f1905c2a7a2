"""A session as it runs: the steps, the recorder, alarms, finishing and recovery."""
