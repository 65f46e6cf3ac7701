"""Made-up cameras: lenses, skylines, nights and faults that the training sets lack."""
