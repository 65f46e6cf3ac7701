"""The papers' networks and the baselines, as plain torch modules. Needs the `train` extra."""

from nephoscope.errors import needs_extra

with needs_extra("train"):
    from nephoscope.networks.base import SkyNetwork
    from nephoscope.networks.factory import create_network, list_networks
    from nephoscope.networks.weights import load_network

__all__ = ["SkyNetwork", "create_network", "list_networks", "load_network"]
