description: IDLA-VIB under shifting slices, and the estimators' domain adaptation (thesis chapter 9)
scenarios:
  shifting-12: shifting-12
  domain pairs: new-slice-12
evaluation_steps: 1344
entries:
  traffic: {baseline: traffic, steps: 4000, scenarios: &online [shifting-12]}
  need: {baseline: need, steps: 4000, scenarios: *online}
  DIRP: {method: dirp, steps: 4000, scenarios: *online}
  IDLA: {method: idla, scenarios: *online}
  IDLA-VIB: {method: idla-vib, scenarios: *online}
  1 VIB: &pair1
    computed: ranslice.transfer.adaptation:error_table
    arguments: {pair: more users, epochs: 40}
    scenarios: [domain pairs]
    row: vib
  1 MLP: {<<: *pair1, row: mlp}
  1 LDS: {<<: *pair1, row: lds}
  2 VIB: &pair2 {<<: *pair1, arguments: {pair: wider movement, epochs: 40}}
  2 MLP: {<<: *pair2, row: mlp}
  2 LDS: {<<: *pair2, row: lds}
  3 VIB: &pair3 {<<: *pair1, arguments: {pair: higher requirements, epochs: 40}}
  3 MLP: {<<: *pair3, row: mlp}
  3 LDS: {<<: *pair3, row: lds}
  4 VIB: &pair4 {<<: *pair1, arguments: {pair: another slice, epochs: 40}}
  4 MLP: {<<: *pair4, row: mlp}
  4 LDS: {<<: *pair4, row: lds}
measures:
  three: {of: online_reward, phase: 1, slots: [-1000, null], label: Three slices}
  four: {of: online_reward, phase: 2, label: Four slices}
  higher: {of: online_reward, phase: 3, label: Higher requirements}
  recovery: {of: slots_to_target, phase: 2, against: traffic, target: 0, label: Slots to recover}
  target_0: {label: 0%, digits: 4}
  target_20: {label: 20%, digits: 4}
  target_50: {label: 50%, digits: 4}
  target_70: {label: 70%, digits: 4}
  target_90: {label: 90%, digits: 4}
  target_only: {label: Target only, digits: 4}
  source_0: {label: "Source, 0%", digits: 4}
  source_90: {label: "Source, 90%", digits: 4}
  target_mean: {hidden: true, digits: 4}
  distance: {label: Distance, digits: 0}
  own_distance: {label: Source to itself, digits: 0}
claims:
  - {text: IDLA beats traffic with three slices, measure: three, of: IDLA, minus: traffic, above: 0, scenario: shifting-12}
  - {text: IDLA beats traffic with four, measure: four, of: IDLA, minus: traffic, above: 0, scenario: shifting-12}
  - {text: IDLA beats traffic at higher requirements, measure: higher, of: IDLA, minus: traffic, above: 0, scenario: shifting-12}
  - {text: IDLA recovers twice as fast as DIRP, paper: "0.5", measure: recovery, of: IDLA, over: DIRP, below: 0.5, scenario: shifting-12}
  - {text: IDLA-VIB beats traffic with three slices, measure: three, of: IDLA-VIB, minus: traffic, above: 0, scenario: shifting-12}
  - {text: IDLA-VIB beats traffic with four, measure: four, of: IDLA-VIB, minus: traffic, above: 0, scenario: shifting-12}
  - {text: IDLA-VIB beats traffic at higher requirements, measure: higher, of: IDLA-VIB, minus: traffic, above: 0, scenario: shifting-12}
  - {text: IDLA-VIB recovers twice as fast as DIRP, paper: "0.5", measure: recovery, of: IDLA-VIB, over: DIRP, below: 0.5, scenario: shifting-12}
  - {text: IDLA-VIB beats IDLA with four slices, paper: 54% against 38% of slots at 95% utility, measure: four, of: IDLA-VIB, minus: IDLA, above: 0, scenario: shifting-12}
  - {text: IDLA-VIB beats IDLA at higher requirements, paper: 41% against 10% of slots at 95% utility, measure: higher, of: IDLA-VIB, minus: IDLA, above: 0, scenario: shifting-12}
  - {text: VIB errs less than the MLP on target 1, paper: "0.90", measure: target_mean, of: 1 VIB, over: 1 MLP, below: 1, scenario: domain pairs}
  - {text: VIB errs less than the MLP on target 2, paper: "0.87", measure: target_mean, of: 2 VIB, over: 2 MLP, below: 1, scenario: domain pairs}
  - {text: VIB errs less than the MLP on target 3, paper: "0.72", measure: target_mean, of: 3 VIB, over: 3 MLP, below: 1, scenario: domain pairs}
  - {text: VIB errs less than the MLP on target 4, paper: "0.78", measure: target_mean, of: 4 VIB, over: 4 MLP, below: 1, scenario: domain pairs}
  - {text: LDS errs less than the MLP on target 1 at 90%, paper: "0.96", measure: target_90, of: 1 LDS, over: 1 MLP, below: 1, scenario: domain pairs}
quick:
  settings:
    IDLA: &short {max_updates: 1000}
    IDLA-VIB: *short
    1 VIB: &small {max_updates: 20, source_slots: 32, target_slots: 16}
    1 MLP: *small
    1 LDS: *small
    2 VIB: *small
    2 MLP: *small
    2 LDS: *small
    3 VIB: *small
    3 MLP: *small
    3 LDS: *small
    4 VIB: *small
    4 MLP: *small
    4 LDS: *small
