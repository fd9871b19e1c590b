# @package _global_
# sfrl writes its own files, so Hydra writes none.
hydra:
  run:
    dir: .
  output_subdir: null
