"""Rebuilds `telephone.npz`: the front end's network, and the calibration of confidence."""
