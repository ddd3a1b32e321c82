# Facts: BruceRayWilsonAtANL/habana-unet-power, a power study at Argonne.
description: A host with Habana Gaudi cards and no scheduler
extends: local
arch: x86_64
accelerator: habana
power: [hl-smi]
# The usual Gaudi server; the study does not describe its host.
gpus_per_node: 8
second_hand: [gpus_per_node]
defaults:
  env:
    HABANA_LOGS: $JOBGEN_JOB_DIR/habana_logs
