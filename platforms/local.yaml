description: This machine, without a scheduler
scheduler: direct
grace: 2s
