extends: packet-users
name: packet-traffic
description: A learner's cell with other numbers of users, packet gaps and packet sizes
traffic_stream: 3
slices.video.gap_ms: {kind: pareto, mean: 4, max: 6}
slices.video.packet_bytes: {kind: pareto, mean: 60, max: 150}
slices.volte.gap_ms: {kind: uniform, min: 0, max: 100}
slices.volte.packet_bytes: {kind: constant, value: 80}
slices.urllc.gap_ms: {kind: exponential, mean: 100}
slices.urllc.packet_bytes: {kind: lognormal, mean: 1000000, std: 500000, max: 2000000}
