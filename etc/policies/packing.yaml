# Fill hosts so that the room left on them stays usable. See docs/simulation.md.
#
# PackingWeigher takes the place of the RAM, CPU, disk and pool weighers, which
# spread. The soft policies of server groups outweigh it.
filter_scheduler:
  weight_classes:
    - PackingWeigher
    - BuildFailureWeigher
    - ServerGroupSoftAffinityWeigher
    - ServerGroupSoftAntiAffinityWeigher
  soft_affinity_weight_multiplier: 10.0
  soft_anti_affinity_weight_multiplier: 10.0
