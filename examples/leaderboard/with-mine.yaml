extends: leaderboard
entries:
  Smoothed need: {policy: "smoothed_need.py:SmoothedNeed", arguments: {memory: 0.5}}
