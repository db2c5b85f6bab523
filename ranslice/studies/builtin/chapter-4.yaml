description: DQN, sweep, random and fixed splits in one cell, under two rewards (thesis chapter 4)
scenarios:
  throughput: {extends: urban-15, controlled_cells: [0]}
  efficiency: {extends: urban-15, controlled_cells: [0], reward: efficiency}
evaluation_steps: 672
entries:
  dqn: {method: dqn}
  sweep: {baseline: sweep, steps: 2000}
  random: {baseline: random, steps: 2000}
  need: {baseline: need, steps: 2000}
  video 0.2: {policy: "ranslice.studies.thesis:FixedSplit", arguments: {shares: [0.2, 0.8]}}
  video 0.4: {policy: "ranslice.studies.thesis:FixedSplit", arguments: {shares: [0.4, 0.6]}}
  video 0.6: {policy: "ranslice.studies.thesis:FixedSplit", arguments: {shares: [0.6, 0.4]}}
  video 0.7: {policy: "ranslice.studies.thesis:FixedSplit", arguments: {shares: [0.7, 0.3]}}
  video 0.8: {policy: "ranslice.studies.thesis:FixedSplit", arguments: {shares: [0.8, 0.2]}}
measures:
  reward:
  online_reward:
  video_share: {of: by_slice.share.video, label: Video share, digits: 2}
  video_load: {of: by_slice.load.video, label: Video load, digits: 2}
  video_mbps: {of: by_slice.throughput_mbps.video, label: Video Mbit/s, digits: 2}
  web_mbps: {of: by_slice.throughput_mbps.web, label: Web Mbit/s, digits: 2}
claims:
  - {text: DQN beats the sweep while it learns, measure: online_reward, of: dqn, minus: sweep, above: 0}
  - {text: DQN beats random splits while it learns, measure: online_reward, of: dqn, minus: random, above: 0}
  - text: "The web slice saturates: a share of 0.8 gives it under 2% more than one of 0.6"
    scenario: throughput
    measure: web_mbps
    of: video 0.2
    over: video 0.4
    below: 1.02
