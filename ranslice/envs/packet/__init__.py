"""A packet-level cell with video, VoLTE and URLLC slices, after Nagib, Abou-zeid and Hassanein."""

from ranslice.envs.packet.cell import PacketCell
from ranslice.envs.packet.scenario import PacketScenario

__all__ = ["PacketCell", "PacketScenario"]
