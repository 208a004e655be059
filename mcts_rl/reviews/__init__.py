"""Judging each move of a recorded game or episode."""
