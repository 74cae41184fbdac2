"""The jobs on clips and cameras: ``video``, ``watch`` and ``Lane``, and a shop's file of lanes."""
