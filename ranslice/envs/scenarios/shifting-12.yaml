extends: new-slice-12
description: Twelve cells that gain a slice, then face higher requirements (thesis chapter 9)
horizon: 4000
events:
  - {slot: 2000, slice: stream, active: true}
  - {slot: 3000, slice: video, required_mbps: 2.5}
  - {slot: 3000, slice: web, required_mbps: 1.5}
  - {slot: 3000, slice: stream, required_mbps: 2}
  - {slot: 3000, slice: control, required_mbps: 1}
methods:
  idla: {steps: 4000, refit_slots: 200, hidden: [64, 36, 24, 16, 16]}
  idla-vib: {steps: 4000, refit_slots: 200}
