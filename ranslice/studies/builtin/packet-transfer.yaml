description: An expert's weights start A2C and PPO in three other cells (Nagib et al., Fig. 5)
scenarios: [packet-seed, packet-users, packet-traffic]
entries:
  expert: {method: ac, trained_on: packet-cell, steps: 50000, hidden: true}
  best fixed: {baseline: fixed, steps: 12000}
  frozen expert: {run: expert}
  A2C: {method: a2c}
  A2C from the expert: {transfer: expert, method: a2c}
  PPO: {method: ppo}
  PPO from the expert: {transfer: expert, method: ppo}
measures:
  reward: {digits: 4}
  margin: {of: reward, against: best fixed, label: Less best fixed, digits: 4}
  slots_to_target: {against: best fixed, target: -0.01, window: 200}
  loss_while_learning: {against: best fixed, label: Reward lost while learning}
claims:
  - text: Transfer cuts A2C's slots to target by 80%
    paper: over 17,000 fewer in some cases
    measure: slots_to_target
    of: A2C from the expert
    over: A2C
    below: 0.2
  - text: Transfer cuts PPO's slots to target by 80%
    measure: slots_to_target
    of: PPO from the expert
    over: PPO
    below: 0.2
quick: {seeds: 1, steps: 200, evaluation_steps: 24}
