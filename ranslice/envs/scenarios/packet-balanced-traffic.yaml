extends: packet-traffic
name: packet-balanced-traffic
description: packet-traffic with URLLC packets a hundred times smaller
capacity_mbps: 4.9
slices.urllc.packet_bytes: {kind: lognormal, mean: 10000, std: 5000, max: 20000}
slices.urllc.buffer_bytes: 100000
