description: Six learners against the traditional baselines on the packet-level cell (Nagib et al., Fig. 4)
scenarios: [packet-cell, packet-balanced]
entries:
  equal: {baseline: equal}
  users: {baseline: users}
  packets: {baseline: packets}
  need: {baseline: need}
  best fixed: {baseline: fixed, steps: 12000}
  DQN: {method: dqn}
  Double DQN: {method: double-dqn}
  Dueling DQN: {method: dueling-dqn}
  AC: {method: ac}
  A2C: {method: a2c}
  PPO: {method: ppo}
measures:
  reward: {digits: 4}
  margin: {of: reward, against: best fixed, label: Less best fixed, digits: 4}
  slots_to_target: {against: best fixed, target: -0.01, window: 200}
  loss_while_learning: {against: best fixed, label: Reward lost while learning}
claims:
  - {text: Actor-critic beats equal slicing, of: AC, minus: equal, above: 0}
  - {text: Actor-critic beats slicing by users, of: AC, minus: users, above: 0}
  - {text: Actor-critic beats slicing by packets, of: AC, minus: packets, above: 0}
  - {text: A2C converges sooner than PPO, measure: slots_to_target, of: A2C, over: PPO, below: 1}
  - {text: A2C converges sooner than DQN, measure: slots_to_target, of: A2C, over: DQN, below: 1}
quick: {seeds: 1, steps: 200, evaluation_steps: 24}
