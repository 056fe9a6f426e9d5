"""Plots, and the HTML pages made of them."""
