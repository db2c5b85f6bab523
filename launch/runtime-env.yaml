# ray job submit --runtime-env launch/runtime-env.yaml -- ranslice train --ray auto --out OUT
#
# The nodes have ranslice installed. This sends them the folder that you submit from, with your
# scenarios and tables. If that is a checkout, its code is used in place of the installed one.
working_dir: .
excludes: [.git, .venv*, runs, tests, docs]
env_vars:
  OMP_NUM_THREADS: "1"
  OPENBLAS_NUM_THREADS: "1"
  RAY_USAGE_STATS_ENABLED: "0"
