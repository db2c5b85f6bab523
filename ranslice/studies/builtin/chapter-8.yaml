description: IDLA against DIRP and the heuristics when a slice is added (thesis chapter 8)
scenarios: [new-slice-12]
evaluation_steps: 1680
entries:
  traffic: {baseline: traffic, steps: 5000}
  need: {baseline: need, steps: 5000}
  DIRP: {method: dirp, steps: 5000}
  IDLA: {method: idla}
  IDLA-VIB: {method: idla-vib}
  IDLA, grid solver: {method: idla, settings: {solver: grid}}
measures:
  collecting: {of: online_reward, slots: [0, 1000], label: Slots 1-1000}
  three: {of: online_reward, phase: 1, slots: [-2000, null], label: Three slices}
  four: {of: online_reward, phase: 2, label: Four slices}
  recovery: {of: slots_to_target, phase: 2, against: traffic, target: 0, label: Slots to recover}
  met_three: {of: sla_met, phase: 1, label: "SLA met, three"}
  met_four: {of: sla_met, phase: 2, label: "SLA met, four"}
claims:
  - {text: IDLA beats traffic with three slices, measure: three, of: IDLA, minus: traffic, above: 0}
  - {text: IDLA beats traffic with four, measure: four, of: IDLA, minus: traffic, above: 0}
  - {text: IDLA-VIB beats traffic with three slices, measure: three, of: IDLA-VIB, minus: traffic, above: 0}
  - {text: IDLA-VIB beats traffic with four, measure: four, of: IDLA-VIB, minus: traffic, above: 0}
  - {text: IDLA recovers twice as fast as DIRP, paper: "0.5", measure: recovery, of: IDLA, over: DIRP, below: 0.5}
  - {text: IDLA-VIB recovers twice as fast as DIRP, paper: "0.5", measure: recovery, of: IDLA-VIB, over: DIRP, below: 0.5}
  - {text: IDLA meets more SLAs than DIRP with three slices, paper: IDLA 0.973, measure: met_three, of: IDLA, minus: DIRP, above: 0}
  - {text: IDLA meets more SLAs than DIRP with four, paper: IDLA 0.629, measure: met_four, of: IDLA, minus: DIRP, above: 0}
  - {text: IDLA meets more SLAs than its grid solver with four, measure: met_four, of: IDLA, minus: "IDLA, grid solver", above: 0}
quick:
  settings:
    IDLA: &short {max_updates: 1000}
    IDLA-VIB: *short
    IDLA, grid solver: *short
