description: The pre-trained sliceset, frozen, against the papers' methods as slices and requirements change
scenarios: [shifting-12]
evaluation_steps: 672
entries:
  pretrained: {run: pretrained, steps: 4000}
  need: {baseline: need, steps: 4000}
  traffic: {baseline: traffic, steps: 4000}
  idla: {method: idla}
  idla-vib: {method: idla-vib}
  tl-dirp: {method: tl-dirp, steps: 4000}
  dirp: {method: dirp, steps: 4000}
measures:
  three: {of: online_reward, phase: 1, slots: [-1000, null], digits: 4, label: Three slices}
  four: {of: online_reward, phase: 2, digits: 4, label: Four slices}
  higher: {of: online_reward, phase: 3, digits: 4, label: Higher requirements}
quick:
  settings:
    idla: &short {max_updates: 1000}
    idla-vib: *short
