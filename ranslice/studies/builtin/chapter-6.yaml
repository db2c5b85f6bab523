description: DIRP, its rivals, and each way to start specialists from a generalist (thesis chapter 6)
scenarios: [urban-12]
evaluation_steps: 672
entries:
  tl-dirp: {method: tl-dirp}
  dirp: {method: dirp}
  generalist: {method: generalist}
  full-offline: {transfer: generalist, scheme: full-offline}
  full: {transfer: generalist, scheme: full}
  instance: {transfer: generalist, scheme: instance}
  model: {transfer: generalist, scheme: model}
  tl-dirp with the log reward: {method: tl-dirp, settings: {reward: log}}
  independent: {method: independent}
  central: {method: central}
  traffic: {baseline: traffic, steps: 10200}
  need: {baseline: need}
  dirp when done: {run: dirp, steps: 10200, hidden: true}
measures:
  reward:
  min_reward:
  worst_throughput_satisfaction:
  worst_delay_satisfaction:
  head_start: {of: online_reward, against: traffic, slots: [0, 96], label: First day less traffic's}
  catch_up: {of: slots_to_target, against: dirp when done, target: 0, stay: false, label: Slots to dirp's final reward}
  specialists: {of: slots_to_target, against: dirp when done, target: 0, stay: false, slots: [5100, null], label: "The same, from slot 5,100"}
  for_good: {of: slots_to_target, against: dirp when done, target: 0, slots: [5100, null], label: "The same, and staying there"}
  steps: {hidden: true}
  cpu_seconds: {digits: 0}
claims:
  - {text: DIRP beats the heuristic, paper: "+0.077", of: dirp, minus: traffic, above: 0}
  - {text: TL-DIRP beats the heuristic, paper: "+0.082", of: tl-dirp, minus: traffic, above: 0}
  - {text: TL-DIRP beats DIRP, paper: "+0.005", of: tl-dirp, minus: dirp, above: 0}
  - text: The specialists reach DIRP's final reward in an eighth of its slots
    paper: "0.125"
    of: {entry: tl-dirp, measure: specialists}
    over: {entry: dirp, measure: steps}
    below: 0.125
  - {text: Messages help, paper: "+0.020", of: dirp, minus: independent, above: 0}
  - {text: DIRP beats the generalist, paper: "+0.007", of: dirp, minus: generalist, above: 0}
  - {text: Specialists beat their generalist, paper: "+0.012", of: full-offline, minus: generalist, above: 0}
  - {text: Full transfer beats the model alone, paper: "+0.010", of: full, minus: model, above: 0}
  - {text: The heuristic beats the central agent, paper: "+0.090", of: traffic, minus: central, above: 0}
quick:
  settings:
    tl-dirp: {offline_updates: 10}
    full-offline: {offline_updates: 10}
    tl-dirp with the log reward: {offline_updates: 10}
