extends: packet-transfer
description: The same transfers under balanced traffic, where the learner's best split is not the expert's
scenarios: [packet-balanced-seed, packet-balanced-users, packet-balanced-traffic]
entries:
  expert: {method: ac, trained_on: packet-balanced, steps: 50000, hidden: true}
