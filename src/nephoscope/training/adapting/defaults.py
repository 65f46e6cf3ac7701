"""What `--init` sets, unless the user does. `benchmarks/adapting.py` measures the result."""

#: Starting from a model mostly means adapting it to one camera, from a handful of masks. These
#: settings, and the weights in hold.py and spreading.py, were chosen on swinseg's `train` nights
#: and wsiseg's `val` days. docs/labelling.md says how, and names the one exception.
INIT_DEFAULTS = {
    "training": {
        "learning_rate": 1e-3,
        "decoder_rate": 10,
        "average": 0.2,
        "min_epoch_images": 48,
        "batch_size": 8,
        "hold": 2,
    },
    "split": {"val": 0.2, "test": 0},
}
