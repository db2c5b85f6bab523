"""The network simulator and its PettingZoo and Gymnasium faces."""
