extends: packet-users
name: packet-balanced-users
description: packet-users with the smaller URLLC packets of packet-balanced
capacity_mbps: 4.9
slices.urllc.packet_bytes: {kind: lognormal, mean: 20000, std: 7220, max: 50000}
slices.urllc.buffer_bytes: 100000
