"""How other programs hear the verdict: ASCOM Alpaca, MQTT and a webhook."""
