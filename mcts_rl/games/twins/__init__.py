"""Gymnasium's own tasks as compiled rules, each with a function that reads the live environment."""
