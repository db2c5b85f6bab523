# The expert's cell of Nagib, Abou-zeid and Hassanein. Users, gaps and sizes are their Table I.
# The capacity, required delays and buffers are ours.
kind: packet
name: packet-cell
description: One packet-level cell with video, VoLTE and URLLC; the expert's traffic of Nagib et al.
capacity_mbps: 256  # the mean traffic is 70% of this
slices:
  - name: video
    users: {mean: 12, max: 20}
    gap_ms: {kind: pareto, mean: 6, max: 12.5}
    packet_bytes: {kind: pareto, mean: 100, max: 250}
    required_delay_ms: 10
    buffer_bytes: 16000  # each buffer holds about a second of a user's traffic
  - name: volte
    users: {mean: 12, max: 20}
    gap_ms: {kind: uniform, min: 0, max: 160}
    packet_bytes: {kind: constant, value: 40}
    required_delay_ms: 10
    buffer_bytes: 1000
  - name: urllc
    users: {mean: 2, max: 7}
    gap_ms: {kind: exponential, mean: 180}
    packet_bytes: {kind: lognormal, mean: 2000000, std: 722000, max: 5000000}
    required_delay_ms: 250  # a mean packet takes 62.5 ms alone on the whole cell
    buffer_bytes: 10000000
methods:
  dqn: &dqn
    steps: 12000
    hidden: [32, 32]
    learning_rate: 0.0003
    discount: 0.5
    batch_size: 20
    replay_slots: 20000
    epsilon: 0.9
    epsilon_decay: 0.9995
  double-dqn: *dqn
  dueling-dqn: *dqn
