extends: packet-cell
name: packet-balanced
description: packet-cell with URLLC packets a hundred times smaller, so that the best split varies
capacity_mbps: 4.9  # the mean traffic is 70% of this
slices.urllc.packet_bytes: {kind: lognormal, mean: 20000, std: 7220, max: 50000}
slices.urllc.buffer_bytes: 100000
