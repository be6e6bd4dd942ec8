# Nova's way to pack: negative multipliers, so that the fullest host wins.
filter_scheduler:
  ram_weight_multiplier: -1.0
  cpu_weight_multiplier: -1.0
  disk_weight_multiplier: -1.0
  pool_space_weight_multiplier: -1.0
