"""Clustering algorithms as plain functions, with thin estimators over them."""
