"""The Gymnasium environments. Importing this package loads no compiled code."""
