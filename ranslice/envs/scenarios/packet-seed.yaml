extends: packet-cell
name: packet-seed
description: A learner's cell with the expert's laws and other random numbers
traffic_stream: 1
