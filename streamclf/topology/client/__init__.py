"""What programs, the commands and the console use to talk to a topology."""

from streamclf.topology.client.client import Client

__all__ = ["Client"]
