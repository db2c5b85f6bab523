description: Every multi-cell method and baseline on the same users
scenarios: [urban-12]
evaluation_steps: 672
entries:
  sliceset: {method: sliceset}
  tl-dirp: {method: tl-dirp}
  generalist: {method: generalist}
  dirp: {method: dirp}
  independent: {method: independent}
  central: {method: central}
  central-penalty: {method: central-penalty}
  idla: {method: idla}
  idla-vib: {method: idla-vib}
  dqn: {method: dqn}
  double-dqn: {method: double-dqn}
  dueling-dqn: {method: dueling-dqn}
  ac: {method: ac}
  a2c: {method: a2c}
  ppo: {method: ppo}
  oracle: {baseline: oracle}
  need: {baseline: need, steps: 12000}
  traffic: {baseline: traffic, steps: 12000}
  users: {baseline: users}
  packets: {baseline: packets}
  equal: {baseline: equal}
  random: {baseline: random}
  sweep: {baseline: sweep}
measures:
  reward:
  gap_closed: {digits: 2}
  sla_met:
  steps:
  online_reward: {against: traffic, label: Reward while learning less traffic's}
  cpu_seconds: {digits: 0}
