# The run's folder alone: nothing leaves the machine.
kind: local
