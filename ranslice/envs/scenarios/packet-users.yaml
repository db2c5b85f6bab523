extends: packet-cell
name: packet-users
description: A learner's cell with other numbers of users
traffic_stream: 2
slices.video.users: {mean: 8, max: 13}
slices.volte.users: {mean: 23, max: 36}
slices.urllc.users: {mean: 1, max: 4}
