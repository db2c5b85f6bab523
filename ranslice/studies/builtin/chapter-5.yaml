description: Central and per-cell TD3 with headroom, with and without messages (thesis chapter 5)
scenarios: [urban-9]
evaluation_steps: 2500
entries:
  dirp: {method: dirp}
  independent: {method: independent}
  central: {method: central}
  central-penalty: {method: central-penalty}
  users: {baseline: users}
  need: {baseline: need}
measures:
  reward:
  min_reward:
  efficiency: {of: mbps_per_share, label: Mbit/s per share, digits: 1}
  worst_throughput_satisfaction:
  cpu_seconds: {digits: 0}
claims:
  - {text: Messages help, paper: "+0.078", measure: min_reward, of: dirp, minus: independent, above: 0}
  - {text: Per-cell agents beat the central one, paper: "+0.019", measure: min_reward, of: dirp, minus: central, above: 0}
  - {text: DIRP beats the split by users, paper: "+0.004", measure: min_reward, of: dirp, minus: users, above: 0}
  - {text: The softmax beats the penalty, measure: min_reward, of: central, minus: central-penalty, above: 0}
  - {text: Headroom doubles the efficiency, paper: "over 2", measure: efficiency, of: dirp, over: users, above: 2}
